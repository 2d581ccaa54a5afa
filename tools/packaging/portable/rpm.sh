# shellcheck shell=bash
# The .rpm: the portable archive beneath /usr, with the service.

# make_rpm ARCHIVE: writes it beside the archive.
make_rpm() {
  rpmbuild --quiet -bb --target x86_64-linux tools/packaging/portable/headroom.spec \
    --define "_topdir $PORTABLE/stage/rpm" --define "_dbpath $PORTABLE/stage/rpmdb" \
    --define "_rpmdir $(dirname "$1")" --define "archive $1" --define "headroom_version $VERSION" \
    --define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm'
}
