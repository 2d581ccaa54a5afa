# Installs the unit and its configuration. It runs at install time, because the unit holds absolute
# paths and `cmake --install --prefix` can still change them. `bindir` and `scratch` are given.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
string(REGEX REPLACE "/$" "" prefix "${prefix}")
get_filename_component(program "${bindir}/headroom" ABSOLUTE BASE_DIR "${prefix}/")
set(config_folder "${prefix}/etc/headroom")
if(prefix STREQUAL "/usr")
  set(config_folder /etc/headroom)
endif()

configure_file("${CMAKE_CURRENT_LIST_DIR}/headroom.service.in" "${scratch}/headroom.service" @ONLY)
file(INSTALL "${scratch}/headroom.service" DESTINATION "${prefix}/lib/systemd/system")
# After `sudo cmake --install` it would be root's.
file(REMOVE "${scratch}/headroom.service")

if(EXISTS "$ENV{DESTDIR}${config_folder}/headroom.conf")
  message(STATUS "Keeping: $ENV{DESTDIR}${config_folder}/headroom.conf")
else()
  file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/headroom.conf" DESTINATION "${config_folder}")
endif()
