# Sourced by the other scripts, which set $root to the checkout.

# install FOLDER LOCK: make a virtual environment hold the locked packages, unless it already does.
install() {
    if cmp -s "$root/locks/$2" "$root/$1/$2"; then return; fi
    if [ ! -x "$root/$1/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv "$root/$1"
    fi
    echo "Installing locks/$2 into $1" >&2
    "$root/$1/bin/python" -m pip install --quiet --disable-pip-version-check \
        --no-deps --requirement "$root/locks/$2" >&2
    cp "$root/locks/$2" "$root/$1/$2"
}

find_python() {
    for name in ${BAYESD_PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python}; do
        if "$name" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "bayesd needs Python 3.11 to 3.14, on Linux or on a Mac with Apple silicon." >&2
    return 1
}
