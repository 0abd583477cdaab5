"""Names for loopback addresses, as a headless service gives them."""

import os


def resolving(hosts):
    """The environment of a program that looks names up in the file `hosts`."""
    return os.environ | {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_HOSTS": str(hosts),
        "NSS_WRAPPER_DISABLE_DEEPBIND": "1",
        "GRPC_DNS_RESOLVER": "native",
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }
