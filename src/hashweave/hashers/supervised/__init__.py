"""Methods that learn from labels or from similar pairs."""

METHODS = {
    "boost-ssc": "boost_ssc.BoostSSC",
    "cca-itq": "cca_itq.CCAITQ",
    "ksh": "ksh.KSH",
    "s3plh": "s3plh.S3PLH",
    "sdh": "sdh.SDH",
    "spec": "spec.SPEC",
    "ssh": "ssh.SSH",
}
