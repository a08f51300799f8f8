#!/bin/sh
# In a fresh Debian with no CUDA: clones this checkout, times `make demo` and `make test`, and then aligns
# with the package and with `make install` after the clone is gone. It needs root and debootstrap.
# usage: clean_install.sh MIRROR [RELEASE]    (bookworm by default)
set -eu
mirror=${1:?usage: clean_install.sh MIRROR [RELEASE]}
. "$(dirname "$0")/common.sh"

debootstrap --variant=minbase --include=make,git "${2:-bookworm}" "$out/root" "$mirror" >"$out/log" || { tail "$out/log" && exit 1; }
git clone -q --bare "$(dirname "$0")/.." "$out/root/drover.git"
cp -L /etc/hosts /etc/resolv.conf "$out/root/etc/"
cat >"$out/root/steps" <<'END'
timed() {
    started=$(date +%s)
    "$@" >/log 2>&1 || { tail -n 60 /log && exit 1; }
    echo "$*: $(($(date +%s) - started)) s; $(grep -E '^Aligned|passed,' /log | tail -n 1)"
}
git clone -q file:///drover.git /clone
cd /clone
timed make
timed make demo
timed make test
timed make deb install dist PREFIX=/opt/drover
tar -tzf build/drover-*.tar.gz | grep -c .
mv build/*.deb /
cd /
rm -rf /clone
timed apt-get install -y ./*.deb
for drover in drover /opt/drover/bin/drover; do
    rm -rf /work
    $drover init /work --from demo
    /work/prepare /work
    timed $drover run /work/recipe.yaml --out /work/out
done
END
# None of the host's folders is mounted inside, so removing the tree cannot reach them. The mounts, and any
# process left over, end with their namespaces. Tests that unshare need / to be a mount point.
# shellcheck disable=SC2016 # for the inner shell
unshare --mount --pid --kill-child sh -ec 'mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount -t devpts -o newinstance devpts "$0/dev/pts"
    exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root sh -eu /steps' "$out/root"
