"""Methods that model how views relate to each other."""

METHODS = {
    "cca": "cca.CCA",
    "chmis-aw": "chmis_aw.CHMISAW",
    "cmfh": "cmfh.CMFH",
    "cvss": "cvss.CVSS",
    "dlfh": "dlfh.DLFH",
    "smmh": "smmh.SMMH",
    "weave": "weave.Weave",
}
