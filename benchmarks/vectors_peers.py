"""faiss's indexes at about a bit a dimension, and its HNSW, each tuned to a recall of 0.95.

Indexes and their settings are kept in the cache, and the settings come from the tuning queries.
"""

import json
import time
from dataclasses import asdict, dataclass, replace
from functools import cache

import faiss
import numpy as np
from search_timing import race
from vectors_data import K, kept

RECALL = 0.95
METRICS = {"l2": faiss.METRIC_L2, "ip": faiss.METRIC_INNER_PRODUCT}
OWN_LEVEL = faiss.SIMDConfig.get_level()
LEVELS = {OWN_LEVEL}
if faiss.SIMDConfig.is_simd_level_available(faiss.SIMDLevel_AVX2):
    LEVELS.add(faiss.SIMDLevel_AVX2)

faiss.omp_set_num_threads(1)


@dataclass(frozen=True)
class Setting:
    factory: str
    metric: str
    probes: int = 0
    candidates: int = K
    implem: int = 0
    level: int = OWN_LEVEL

    def __str__(self):
        probes = f", {self.probes} probes" if self.probes else ""
        return f"`{self.factory}` {self.metric}{probes}, {self.candidates} candidates"


class Peers:
    def __init__(self, data):
        self.data = data
        self.index, self.flat = cache(self._index), cache(self._flat)

    def forms(self):
        """PQ has four dimensions to four bits, and `fsr` encodes residuals from the centres."""
        n_rows, width = self.data.vectors.shape
        pq, root = f"PQ{width // 4}x4fs", round(np.log2(n_rows) / 2)
        lists = [f"IVF{2**power}," for power in range(root, root + 4)]
        # Between unit vectors the two metrics rank alike, but they quantise differently.
        metrics = list(METRICS) if self.data.metric == "cosine" else [self.data.metric]
        names = [pq, *(ivf + pq + end for ivf in lists for end in ("", "r"))]
        forms = [Setting(name, metric) for name in names for metric in metrics]
        forms += [Setting(f"{lists[-1][:-1]}_HNSW32,{pq}", metrics[0])]
        return forms + [Setting(f"RR,{ivf}RaBitQfs", metrics[0]) for ivf in ["", *lists[:3]]]

    def fastest(self, batch):
        """Race the best setting of every form, and then the kernels of the three that lead."""

        def choose():
            leaders = self._by_speed([*filter(None, map(self.tuned, self.forms()))], batch)[:3]
            variants = [
                replace(setting, implem=implem, level=level)
                for setting in leaders
                for implem in (0, 10, 11, 12, 13, 14, 15)
                for level in LEVELS
                if self._passes(replace(setting, implem=implem, level=level))
            ]
            return asdict(self._by_speed(self._by_speed(variants, batch)[:6], batch, 7)[0])

        return Setting(**self._remembered(f"fastest-{batch}", choose))

    def tuned(self, form):
        """The fastest pair of probes and candidates that reaches the recall, if there is one."""

        def choose():
            ivf = faiss.try_extract_index_ivf(self.index(form.factory, form.metric))
            grid = np.geomspace(1, ivf.nlist, 3 * ivf.nlist.bit_length()) if ivf else [0]
            passing = []
            for probes in np.unique(np.round(grid).astype(int)).tolist():
                if ivf and self._routing_recall(form, probes) < RECALL:
                    continue
                passing += filter(None, [self._with_candidates(replace(form, probes=probes))])
                if len(passing) == 4:
                    break
            return asdict(self._by_speed(passing, 256)[0]) if passing else None

        found = self._remembered(f"{form.factory}-{form.metric}", choose)
        return found and Setting(**found)

    def search(self, setting, *, rerank=True):
        """A function from queries to rows."""
        index = self.index(setting.factory, setting.metric)
        scanner = faiss.downcast_index(index.index) if "RR" in setting.factory else index
        refined = faiss.IndexRefine(index, self.flat(setting.metric))
        refined.k_factor = (setting.candidates + 0.5) / K

        def prepare():
            faiss.SIMDConfig.set_level(setting.level)
            scanner.implem = setting.implem
            if setting.probes:
                scanner.nprobe = setting.probes

        def search(queries, k=K):
            if Peers._prepared != (self, setting):
                prepare()
                Peers._prepared = self, setting
            return (refined if rerank else index).search(queries, k)[1]

        return search

    _prepared = None

    def hnsw(self):
        """Its search at the least effort that reaches the recall, its bytes and its build time."""
        metric = "ip" if self.data.metric == "ip" else "l2"
        index, judge = self.index("HNSW32", metric), self.data.judge("tuning")
        self._own_level()
        for effort in np.unique(np.geomspace(K, 2560, 60).astype(int)).tolist():
            index.hnsw.efSearch = effort
            if judge(index.search(self.data.tuning, K)[1]) >= RECALL:
                break

        def search(queries):
            if Peers._prepared is not None:
                self._own_level()
            return index.search(queries, K)[1]

        return search, effort

    def size_and_build(self, factory, metric):
        """The bytes of an index, and the seconds that it took, its centres included."""
        size = self.data.cached(f"{factory}-{metric}.faiss").stat().st_size
        return size, self._remembered(f"{factory}-{metric}.seconds", None)

    def _index(self, factory, metric):
        path = self.data.cached(f"{factory}-{metric}.faiss")
        if not path.exists():
            self._own_level()
            vectors = self.data.vectors
            index = faiss.index_factory(vectors.shape[1], factory, METRICS[metric])
            ivf = faiss.try_extract_index_ivf(index)
            centres, seconds = self._centres(ivf.nlist, metric) if ivf else (None, 0)
            start = time.process_time()
            if "RR" in factory:
                rotation = index.chain.at(0)
                rotation.train(vectors[:1])
                centres = rotation.apply(centres) if ivf else None
            if ivf:
                ivf.quantizer.add(centres)
            if "HNSW32" == factory:
                index.hnsw.efConstruction = 64
            index.train(self._sample(32_768))
            index.add(vectors)
            self._remembered(f"{factory}-{metric}.seconds", lambda: seconds + time.process_time() - start)
            faiss.write_index(index, str(path))
        return faiss.read_index(str(path))

    def _centres(self, count, metric):
        """The forms with as many lists share one run of faiss's k-means."""

        def learn():
            start = time.process_time()
            means = faiss.Kmeans(self.data.vectors.shape[1], count, niter=10, spherical=metric == "ip", min_points_per_centroid=1)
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
        return self.data.vectors[np.random.default_rng(1).permutation(len(self.data.vectors))[:count]]

    def _routing_recall(self, form, probes):
        """The recall that a perfect scan of so many lists would have."""
        index = self.index(form.factory, form.metric)
        quantiser = faiss.extract_index_ivf(index).quantizer
        queries, nearest = self.data.tuning, self.data.vectors[self.data.truth("tuning").ravel()]
        key = form.factory, form.metric
        if self._routed[0] != key:
            if "RR" in form.factory:
                queries, nearest = map(index.chain.at(0).apply, (queries, nearest))
            centres = self._centres(quantiser.ntotal, form.metric)[0]
            flat = faiss.IndexFlat(centres.shape[1], METRICS[form.metric])
            flat.add(quantiser.reconstruct_n(0, quantiser.ntotal))
            order = np.argsort(flat.search(queries, flat.ntotal)[1], axis=1)
            homes = flat.search(nearest, 1)[1].reshape(-1, K)
            self._routed = key, np.take_along_axis(order, homes, axis=1)
        return (self._routed[1] < probes).mean()

    _routed = None, None

    def _with_candidates(self, setting):
        """The fewest candidates that reach the recall, read off one long list and then checked."""
        search, truth = self.search(setting, rerank=False), self.data.truth("tuning")
        for longest in (200, 1000, 4000):
            hits = (search(self.data.tuning, longest)[:, :, None] == truth[:, None]).any(axis=2)
            enough = hits.cumsum(axis=1).mean(axis=0) / K >= RECALL
            if enough.any():
                setting = replace(setting, candidates=max(K, int(enough.argmax()) + 1))
                while setting.candidates < longest and not self._passes(setting):
                    setting = replace(setting, candidates=setting.candidates * 21 // 20 + 1)
                return setting
        return None

    def _passes(self, setting):
        try:
            return self.data.judge("tuning")(self.search(setting)(self.data.tuning)) >= RECALL
        except RuntimeError:  # The form has no such implementation.
            return False

    def _by_speed(self, settings, batch, rounds=3):
        searches = {setting: self.search(setting) for setting in settings}
        times = race(searches, self.data.tuning, batch, per_round=256, rounds=rounds)
        return sorted(times, key=times.get)

    def _own_level(self):
        faiss.SIMDConfig.set_level(OWN_LEVEL)
        Peers._prepared = None

    def _remembered(self, name, make):
        path = self.data.cached(f"{name}.json")
        if not path.exists():
            path.write_text(json.dumps(make()))
        return json.loads(path.read_text())
