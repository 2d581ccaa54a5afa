# The files come finished from the archive, so rpmbuild must not strip or compress them.
%global __os_install_post %{nil}
%global _build_id_links none
# RHEL 8 can read both, also in FIPS mode.
%global _binary_payload w6.xzdio
%global _binary_filedigest_algorithm 8
%global _buildhost localhost

Name: headroom
Version: %{headroom_version}
Release: 1
Summary: Flight recorder for containers
License: See /usr/share/doc/headroom/licences
# The carried libraries are private: they must not satisfy another package's needs.
AutoReqProv: no
Requires: glibc >= 2.28
Requires(pre): /usr/sbin/groupadd
Recommends: ca-certificates

%description
Records what every container on a machine was allowed and what it used into
one SQLite file, which answers status queries, plain SQL and capacity reports.

%install
mkdir -p %{buildroot}/usr
tar -xf "%{archive}" -C %{buildroot}/usr --strip-components=1
mv %{buildroot}/usr/etc %{buildroot}
sed -i 's|/usr/local/etc|/etc|; s|/usr/local|/usr|' %{buildroot}/usr/lib/systemd/system/headroom.service
# An SELinux policy from before systemd 244 may forbid this mount, and so stop the service.
sed -i '\|^InaccessiblePaths=-/proc/kmsg$|d; s|write, drain or clear it|write or clear it|' \
  %{buildroot}/usr/lib/systemd/system/headroom.service
gzip -9n %{buildroot}/usr/share/man/man1/headroom.1

%pre
getent group headroom >/dev/null || groupadd --system headroom

# $1 counts the installed versions after this step. As is usual on RHEL, a first installation does
# not start the service.
%post
[ ! -d /run/systemd/system ] || systemctl daemon-reload || :

%preun
[ "$1" -gt 0 ] || systemctl disable --now headroom.service >/dev/null 2>&1 || :

%postun
[ -d /run/systemd/system ] || exit 0
systemctl daemon-reload || :
[ "$1" -eq 0 ] || systemctl try-restart headroom.service || :

%files
%defattr(-,root,root,-)
%dir /etc/headroom
%config(noreplace) /etc/headroom/headroom.conf
/usr/bin/headroom
/usr/lib/headroom
/usr/lib/systemd/system/headroom.service
/usr/share/bash-completion/completions/headroom
/usr/share/headroom
/usr/share/man/man1/headroom.1.gz
%dir /usr/share/doc/headroom
%doc /usr/share/doc/headroom/README.md
%doc /usr/share/doc/headroom/docs
%license /usr/share/doc/headroom/licences
