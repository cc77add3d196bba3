#!/bin/sh
# Usage: system_libs.sh PYTHON
# Installs the system libraries that bpy loads and renders with, where apt allows it; fails if bpy cannot load.
missing="libgl1 libice6 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1"
missing="$missing libegl1 libegl-mesa0 libgl1-mesa-dri"

if command -v apt-get >/dev/null; then
    missing=$(for package in $missing; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || printf '%s ' "$package"
    done)
    [ -z "$missing" ] && exit
    echo "Installing system libraries for Blender: $missing"
    apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq"
    [ "$(id -u)" = 0 ] || apt="sudo -n $apt"
    $apt update
    $apt install -y --no-install-recommends $missing >/dev/null && exit
    echo "Could not install them, and previews may fail. Run: sudo apt-get install $missing" >&2
fi

"$1" -c "import bpy" && exit
echo "Blender's Python module does not load. Install these libraries (Debian's names): $missing" >&2
exit 1
