#!/bin/sh
# Usage: find_python.sh VERSION...
# Prints the first Python that has one of these versions and can make a virtual environment.
for version in "$@"; do
    for python in "python$version" python3 python "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python \
        "$HOME/.local/share/uv/python/cpython-$version".*/bin/python3; do
        "$python" -c "import ensurepip, sys; assert sys.version.startswith('$version.'); print(sys.executable)" \
            2>/dev/null && exit
    done
done
echo "Blender's Python module needs Python $(echo "$*" | sed 's/ / or /g') with venv, and none was found." \
    "Install one (for example: uv python install $1) and try again." >&2
exit 1
