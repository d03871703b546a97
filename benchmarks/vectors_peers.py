"""faiss's indexes at about a bit a dimension, and its HNSW, each tuned to a recall of 0.95.

Indexes and their settings are kept in the cache, and the settings come from the tuning queries.
"""

import json
import time
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property

import faiss
import numpy as np
from search_timing import race
from vectors_data import K, kept

RECALL = 0.95
METRICS = {"l2": faiss.METRIC_L2, "ip": faiss.METRIC_INNER_PRODUCT}
MOST_CANDIDATES = 2000
OWN_LEVEL = faiss.SIMDConfig.get_level()
LEVELS = {OWN_LEVEL}
if faiss.SIMDConfig.is_simd_level_available(faiss.SIMDLevel_AVX2):
    LEVELS.add(faiss.SIMDLevel_AVX2)

faiss.omp_set_num_threads(1)


@dataclass(frozen=True)
class Setting:
    codes: str
    metric: str
    lists: int = 0
    router: str = ""
    probes: int = 0
    candidates: int = K
    implem: int = 0
    level: int = OWN_LEVEL

    @property
    def factory(self):
        ivf = f"IVF{self.lists}{self.router}," if self.lists else ""
        return "RR," * ("RaBitQ" in self.codes) + ivf + self.codes

    def __str__(self):
        probes = f", {self.probes} probes" if self.probes else ""
        return f"`{self.factory}` {self.metric}{probes}, {self.candidates} candidates"


class Peers:
    def __init__(self, data):
        self.data, self.judge = data, data.judge("tuning")
        self.index, self.flat = cache(self._index), cache(self._flat)
        # Between unit vectors the two metrics rank alike, but they quantise differently.
        self.metrics = list(METRICS) if data.metric == "cosine" else [data.metric]
        self.middle = 2 ** (round(np.log2(len(data.vectors)) / 2) + 1)
        self._prepared = None

    @cached_property
    def first_forms(self):
        """PQ has four dimensions to four bits, and `fsr` encodes residuals from the centres."""
        pq = f"PQ{self.data.vectors.shape[1] // 4}x4fs"
        shapes = [(pq, 0), (pq, self.middle), (pq + "r", self.middle)]
        forms = [
            Setting(codes, metric, lists) for codes, lists in shapes for metric in self.metrics
        ]
        return forms + [Setting("RaBitQfs", self.metrics[0], lists) for lists in (0, self.middle)]

    def fastest(self, batch):
        """Race all forms, then the best IVF with other lists, then the leaders' kernels."""

        def choose():
            best = self._leaders(self.first_forms, batch)
            ivf = next(setting for setting in best if setting.lists)
            form = Setting(ivf.codes, ivf.metric)
            others = [replace(form, lists=int(self.middle * f)) for f in (0.25, 0.5, 2, 4)]
            others += [replace(form, lists=self.middle * f, router="_HNSW32") for f in (2, 4)]
            leaders = self._by_speed(best[:3] + self._leaders(others, batch), batch)[:2]
            variants = [
                replace(setting, implem=implem, level=level)
                for setting in leaders
                for implem in ((0, 10, 11, 12, 13) if setting.lists else (0, 12, 13, 14, 15))
                for level in LEVELS
            ]
            quickest = self._by_speed(list(filter(self._passes, variants)), batch)[:4]
            return astuple(self._by_speed(quickest, batch, 7)[0])

        return Setting(*self._remembered(f"fastest-{batch}", choose))

    def search(self, setting, *, rerank=True):
        """A function from queries to rows."""
        index = self.index(setting.factory, setting.metric, setting.lists)
        scanner = faiss.downcast_index(index.index) if "RR" in setting.factory else index
        refined = faiss.IndexRefine(index, self.flat(setting.metric))
        refined.k_factor = (setting.candidates + 0.5) / K

        def search(queries, k=K):
            if self._prepared is not search:  # Searches share an index and take turns.
                self._prepared, scanner.implem = search, setting.implem
                faiss.SIMDConfig.set_level(setting.level)
                if setting.lists:
                    scanner.nprobe = setting.probes
                if setting.router:
                    faiss.downcast_index(scanner.quantizer).hnsw.efSearch = max(16, setting.probes)
            return (refined if rerank else index).search(queries, k)[1]

        return search

    def hnsw(self):
        """Its search at the least effort that reaches the recall, and its setting."""
        setting = Setting("HNSW32", self.metrics[0])
        index = self.index(setting.factory, setting.metric, 0)

        def search(queries):
            if self._prepared is not search:
                self._prepared = search
                faiss.SIMDConfig.set_level(OWN_LEVEL)
            return index.search(queries, K)[1]

        for effort in np.unique(np.geomspace(K, 2560, 50).astype(int)).tolist():
            index.hnsw.efSearch = effort
            if self.judge(search(self.data.tuning)) >= RECALL:
                break
        return search, replace(setting, candidates=effort)

    def size_and_build(self, setting):
        """The bytes of an index, and the seconds that it took, its centres included."""
        name = f"{setting.factory}-{setting.metric}"
        size = self.data.cached(f"{name}.faiss").stat().st_size
        return size, self._remembered(f"{name}.seconds", None)

    def _leaders(self, forms, batch):
        """Each form at its fastest setting, fastest first."""
        passing = filter(None, map(self._passing, forms))
        return self._by_speed([self._by_speed(each, batch)[0] for each in passing], batch)

    def _passing(self, form):
        """Settings that reach the recall. More probes need fewer candidates, up to a point."""

        def find():
            found, most = [], MOST_CANDIDATES
            for probes in self._probes_to_try(form):
                setting = self._with_candidates(replace(form, probes=probes), most)
                if setting is not None:
                    found.append(astuple(setting))
                    if setting.candidates > 0.8 * most and len(found) > 1:
                        break
                    most = setting.candidates
            return found

        return [Setting(*one) for one in self._remembered(f"{form.factory}-{form.metric}", find)]

    def _probes_to_try(self, form):
        """From the fewest at which a perfect scan would reach the recall."""
        if not form.lists:
            return [0]
        centres = faiss.IndexFlat(self.data.vectors.shape[1], METRICS[form.metric])
        centres.add(self._centres(form.lists, form.metric)[0])
        order = np.argsort(centres.search(self.data.tuning, form.lists)[1], axis=1)
        homes = centres.search(self.data.vectors[self.data.truth("tuning").ravel()], 1)[1]
        places = np.take_along_axis(order, homes.reshape(-1, K), axis=1)
        least = np.quantile(places, RECALL, method="lower") + 1
        return (
            np.unique(np.ceil(least * 1.15 ** np.arange(12)).clip(1, form.lists))
            .astype(int)
            .tolist()
        )

    def _with_candidates(self, setting, most):
        """The fewest candidates that reach the recall, read off one long list."""
        rows = self.search(setting, rerank=False)(self.data.tuning, most + 10)
        hits = self.data.count_hits("tuning", rows)
        enough = hits.mean(axis=0) / K >= RECALL
        return (
            replace(setting, candidates=max(K, int(enough.argmax()) + 1)) if enough.any() else None
        )

    def _passes(self, setting):
        """A kernel may round otherwise, and is forgiven a thousandth."""
        try:
            return self.judge(self.search(setting)(self.data.tuning)) >= RECALL - 0.001
        except RuntimeError:  # The form has no such implementation.
            return False

    def _by_speed(self, settings, batch, rounds=3):
        searches = {setting: self.search(setting) for setting in settings}
        times = race(searches, self.data.tuning, batch, per_round=max(batch, 64), rounds=rounds)
        return sorted(times, key=times.get)

    def _index(self, factory, metric, lists):
        path = self.data.cached(f"{factory}-{metric}.faiss")
        if not path.exists():
            self._prepared = None
            faiss.SIMDConfig.set_level(OWN_LEVEL)
            vectors = self.data.vectors
            index = faiss.index_factory(vectors.shape[1], factory, METRICS[metric])
            centres, seconds = self._centres(lists, metric) if lists else (None, 0)
            start = time.process_time() - seconds
            if "RR" in factory:
                rotation = index.chain.at(0)
                rotation.train(vectors[:1])
                centres = rotation.apply(centres) if lists else None
            if lists:
                faiss.extract_index_ivf(index).quantizer.add(centres)
            index.train(self._sample(32_768))
            index.add(vectors)
            self._remembered(f"{factory}-{metric}.seconds", lambda: time.process_time() - start)
            faiss.write_index(index, str(path))
        return faiss.read_index(str(path))

    def _centres(self, count, metric):
        """The forms with as many lists share one run of faiss's k-means."""

        def learn():
            start, width = time.process_time(), self.data.vectors.shape[1]
            means = faiss.Kmeans(
                width, count, niter=10, spherical=metric == "ip", min_points_per_centroid=1
            )
            means.train(self._sample(max(50 * count, 65_536)))
            self._remembered(f"{count}-{metric}.seconds", lambda: time.process_time() - start)
            return means.centroids

        centres = kept(self.data.cached(f"{count}-{metric}.npy"), learn)
        return centres, self._remembered(f"{count}-{metric}.seconds", None)

    def _flat(self, metric):
        flat = faiss.IndexFlat(self.data.vectors.shape[1], METRICS[metric])
        flat.add(self.data.vectors)
        return flat

    def _sample(self, count):
        vectors = self.data.vectors
        return vectors[np.random.default_rng(1).permutation(len(vectors))[:count]]

    def _remembered(self, name, make):
        path = self.data.cached(f"{name}.json")
        if not path.exists():
            path.write_text(json.dumps(make()))
        return json.loads(path.read_text())
