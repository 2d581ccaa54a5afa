# shellcheck shell=bash
# The portable archive: the program, built against glibc 2.28, with all its other libraries.

CARRIED_FOLDER=lib/headroom

build_against_old_glibc() {
  local kind confinement=()
  for kind in INCLUDE LIBRARY PACKAGE; do confinement+=("-DCMAKE_FIND_ROOT_PATH_MODE_$kind=ONLY"); done
  # The extension is loaded into programs that may already hold an older libstdc++.
  # The prefix map keeps this folder's path out of Boost.Asio's error locations.
  CFLAGS='' CXXFLAGS='' LDFLAGS='' build "$PORTABLE/build" "${confinement[@]}" \
    -DCMAKE_CXX_COMPILER="$PORTABLE/compiler/bin/x86_64-conda-linux-gnu-g++" \
    -DCMAKE_FIND_ROOT_PATH="$PORTABLE/libraries;$PORTABLE/boost;$PORTABLE/debian" \
    -DBoost_USE_STATIC_LIBS=OFF \
    -DCMAKE_CXX_FLAGS="-fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffile-prefix-map=$PWD=." \
    -DCMAKE_MODULE_LINKER_FLAGS='-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL' >&2
}

# The paths of the shared libraries that these files need, directly or not.
libraries_needed_by() {
  ldd "$@" | awk '/not found/ { print >"/dev/stderr"; exit 1 } $2 == "=>" { print $3 }' | sort -u
}

# carry_libraries ROOT: copies in all that the program needs but glibc, with their licences.
carry_libraries() {
  local root=$1 licences=$1/share/doc/headroom/licences needed library package
  local curl=$PORTABLE/libraries/lib/libcurl.so.4 # The program loads it at the first URL.
  local packages=(libboost-headers nlohmann_json)  # These are compiled in.
  local search=$PORTABLE/libraries/lib:$PORTABLE/boost/lib:$PORTABLE/debian/lib
  needed=$(LD_LIBRARY_PATH=$search libraries_needed_by "$root/bin/headroom" "$curl")
  for library in "$curl" $needed; do
    [[ $library == "$PORTABLE"/* ]] || continue
    install -m 755 "$library" "$root/$CARRIED_FOLDER"
    [[ $library == "$PORTABLE"/debian/* ]] ||
      packages+=("$(conda_record ".files | index(\"lib/${library##*/}\")" | jq -r .name)")
  done
  for package in $(printf '%s\n' "${packages[@]}" | sort -u); do
    add_conda_licence "$licences" "$package"
  done
  add_debian_licence "$licences" libcsv3 LGPL-2.1-or-later
  add_debian_licence "$licences" libinih-dev BSD-3-Clause
  add_debian_licence "$licences" libprotozero-dev BSD-2-Clause
  cat >"$licences/SOURCES" <<END
The libraries in INDEX are unchanged, except that they are stripped and look for each other in their
own folder. Each of conda-forge's has a feedstock, which names its source and patches. The others
are binary packages of $(sed -n 's/^PRETTY_NAME=//p' /etc/os-release): \`apt-get source NAME=VERSION\` gets their source.
You may replace a library in lib/headroom with your own build of it.
END
}

# make_archive OUTPUT. Its unit is for /usr/local; the program runs from any folder.
make_archive() {
  local name root
  name=$(basename "$1" .tar.gz)
  root=$PORTABLE/stage/$name
  build_against_old_glibc
  DESTDIR=$PORTABLE/stage cmake --install "$PORTABLE/build" --prefix /usr/local >/dev/null
  mv "$PORTABLE/stage/usr/local" "$root"
  strip "$root/bin/headroom"
  # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH that a cluster's modules set.
  patchelf --force-rpath --set-rpath "\$ORIGIN/../$CARRIED_FOLDER" "$root/bin/headroom"
  carry_libraries "$root"
  strip --strip-unneeded "$root/$CARRIED_FOLDER"/*
  patchelf --force-rpath --set-rpath "\$ORIGIN" "$root/$CARRIED_FOLDER/"{headroom.so,libcsv.so.3}
  pack_tree "$PORTABLE/stage" "$name" | gzip -9n >"$1"
}

# pack_tree FOLDER NAME...: writes a tar file that is root's, and that only root may change.
pack_tree() {
  tar -c -C "$1" --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX "${@:2}"
}
