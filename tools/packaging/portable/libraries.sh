# shellcheck shell=bash
# The compiler and the libraries of the portable build, and the libraries' licences.

PORTABLE_COMPILER=(gxx_impl_linux-64=13 sysroot_linux-64=2.28)
# Later builds of libcurl, and the usual build of SQLite, bring 40 MB of ICU. Later builds of ncurses
# look for a terminal in terminfo/78/xterm, where no host has it.
PORTABLE_LIBRARIES=('libsqlite=3.54=*_10*' 'libcurl=8.21.0=*_1' 'ncurses=6.5=*_1' sqlitecpp=3.3
  fmt=12 nlohmann_json=3.12 libutf8proc=2 snappy=1.2 zstd=1.5 ca-certificates)
# It has a folder of its own, since its package needs ICU. The parts that we use do not.
PORTABLE_BOOST=libboost-devel=1.91

provide_compiler_and_libraries() {
  install_from_conda_forge "$PORTABLE/compiler" "${PORTABLE_COMPILER[@]}"
  # OpenSSL and Kerberos load settings and plug-ins from below the prefix that they were installed
  # for. On the target that must be a folder that only root can write, and not our build folder.
  install_from_conda_forge "$PORTABLE/libraries" --relocate-prefix /usr "${PORTABLE_LIBRARIES[@]}"
  # This one asks for SQLite by an absolute path.
  patchelf --replace-needed /usr/lib/libsqlite3.so libsqlite3.so.0 "$PORTABLE/libraries/lib/libSQLiteCpp.so.0"
  install_from_conda_forge "$PORTABLE/boost" "$PORTABLE_BOOST"
  # conda-forge lacks these three. They use nothing of glibc that is newer than 2.28.
  mkdir -p "$PORTABLE"/debian/{include,lib}
  cp -rp /usr/include/{csv.h,ini.h,protozero} "$PORTABLE/debian/include"
  cp -dp /usr/lib/x86_64-linux-gnu/{libcsv.so*,libinih.a} "$PORTABLE/debian/lib"
}

# conda_record JQ_CONDITION: what conda knows of the first package that meets the condition.
conda_record() { jq -ne "first(inputs | select($1))" "$PORTABLE"/{libraries,boost}/conda-meta/*.json; }

# add_conda_licence FOLDER PACKAGE: the package's texts, and its line in the folder's INDEX.
add_conda_licence() {
  local folder=$1 record texts
  record=$(conda_record ".name == \"$2\"")
  texts=$(jq -r .extracted_package_dir <<<"$record")/info/licenses
  case $2 in
    libsqlite) ;; # It is in the public domain.
    libgcc | libstdcxx)
      mkdir "$folder/$2"
      cp /usr/share/common-licenses/GPL-3 "$PORTABLE/libraries/share/licenses/libstdc++/"* "$folder/$2"
      ;;
    *) cp -r "$texts" "$folder/$2" ;;
  esac
  jq -r '"\(.name) \(.version), built by conda-forge: \(.license)"' <<<"$record" >>"$folder/INDEX"
}

# add_debian_licence FOLDER PACKAGE LICENCE
add_debian_licence() {
  mkdir "$1/$2"
  cp "/usr/share/doc/$2/copyright" "$1/$2"
  # Debian's notice only points to the LGPL's text.
  [[ $3 != LGPL-2.1* ]] || cp /usr/share/common-licenses/LGPL-2.1 "$1/$2"
  echo "$2 $(dpkg-query -W -f '${Version}' "$2"), from the build host's distribution: $3" >>"$1/INDEX"
}
