"""Where installed files lie. Any other is the user's own, and may be edited."""

import site
import sys
import sysconfig

INSTALLED = (
    *(sysconfig.get_path(name) + "/" for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *(f"{folder}/" for folder in (*site.getsitepackages(), site.getusersitepackages())),
    *(f"{sys.base_prefix}/{name}" for name in ("bin/python", "lib/libpython")),
    *("/usr/lib", "/usr/bin/", "/lib/", "/lib64/", "/bin/"),
)
