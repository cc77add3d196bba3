#!/bin/sh
# Puts SwiftShader, a Vulkan driver that runs on the CPU, in build/software-gpu for tests/test_devices.py.
# Debian ships it, with a Vulkan loader, inside chromium-common. That is unpacked, not installed, so root is not needed.
set -eu
folder="$(cd "$(dirname "$0")/.." && pwd)/build/software-gpu"
[ -f "$folder/vk_swiftshader_icd.json" ] && exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial "$folder"
apt="apt-get -qq -o Dir::State::Lists=$work/lists -o Dir::Cache=$work -o APT::Sandbox::User=$(id -un)"
$apt update
$apt download chromium-common
dpkg-deb -x chromium-common_*.deb .
cd usr/lib/chromium
cp libvulkan.so.1 libvk_swiftshader.so vk_swiftshader_icd.json "$folder"
