# shellcheck shell=bash
# A Wine that runs coursemine. These settings fill gaps of Wine 8; Windows needs none of them.

export LC_ALL=C.UTF-8 WINEDEBUG=-all
# Wine would download Mono and Gecko. Its WMI and its C library lack functions that Python calls.
export WINEDLLOVERRIDES="mscoree,mshtml=;wbemprox=;winedbg.exe=;winemenubuilder.exe=;ucrtbase=n,b"
# With the mount manager, asking for a file's size or time takes six times as long.
NO_MOUNT_MANAGER=";mountmgr.sys="
WINEDLLOVERRIDES+=$NO_MOUNT_MANAGER

# Python does not start with a Linux file as its input or output, so it gets pipes.
windows() {
  true | /usr/lib/wine/wine64 "$@" 2>&1 | cat
}

# Run a command in a Wine that has its mount manager, which starts and ends with Wine's server.
with_mount_manager() {
  wineserver --kill || true
  WINEDLLOVERRIDES=${WINEDLLOVERRIDES%"$NO_MOUNT_MANAGER"} "$@"
  wineserver --kill || true
}

make_prefix() {
  wineboot --init >/dev/null 2>&1
  wine winecfg -v win10 >/dev/null 2>&1
  # Libraries written in Rust take random bytes from a DLL that Wine lacks.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' \
    >"$WINEPREFIX/random.def"
  x86_64-w64-mingw32-ld --shared -e 0 "$WINEPREFIX/random.def" \
    -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
}

# Add what the tests need to the Python in the folder $1.
add_test_tools() {
  # The tests compare with parts of SciPy that the installer leaves out.
  uv pip install --quiet --target "$1/Lib/site-packages" --reinstall-package scipy \
    --python-platform x86_64-pc-windows-msvc --python-version 3.12 --only-binary :all: \
    --constraint constraints.txt --requirement pyproject.toml --extra test
  cat >"$1/Lib/site-packages/sitecustomize.py" <<'PYTHON'
import _winapi, functools, time
del _winapi.CopyFile2  # Wine lacks it
# Windows' clock moves in ticks and Wine's does not. Dask waits for five equal readings.
time.time = functools.partial(lambda: time.time_ns() // 1_000_000 / 1000)
PYTHON
}
