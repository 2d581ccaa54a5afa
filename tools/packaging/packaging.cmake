# What `cmake --install` installs, and the .deb that `cpack` makes of it.
set(packaging ${CMAKE_CURRENT_LIST_DIR})

install(TARGETS headroom)
install(TARGETS loadable DESTINATION lib/headroom)
install(FILES ${packaging}/completion.bash RENAME headroom
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tools/render/assets/vendor/
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences FILES_MATCHING PATTERN LICENSE)
install(FILES ${packaging}/grafana-dashboard.json ${packaging}/prometheus-rules.yml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/headroom)

# The manual page is made by running the program, which a cross build cannot do.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    OUTPUT headroom.1
    COMMAND sh ${packaging}/make_man_page $<TARGET_FILE:headroom> headroom.1
    DEPENDS headroom ${packaging}/make_man_page ${packaging}/man_page_end.roff
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS headroom.1)
  install(FILES ${PROJECT_BINARY_DIR}/headroom.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(CODE "set(bindir [[${CMAKE_INSTALL_BINDIR}]])
              set(scratch [[${PROJECT_BINARY_DIR}/CMakeFiles]])")
install(SCRIPT ${packaging}/install_service.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${packaging}/debian/compress_man_page.cmake)
set(CPACK_PACKAGE_CONTACT
    "Headroom maintainers <maintainers@users.noreply.headroom.example>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "flight recorder for containers")
set(CPACK_PACKAGE_DESCRIPTION
    "Records what every container on a machine was allowed and what it used into
one SQLite file, which answers status queries, plain SQL and capacity reports.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The scan of the program's symbols sees neither its SQL nor libcurl, which is loaded late.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, libcurl4 (>= 7.68), libsqlite3-0 (>= ${oldest_sqlite})")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "sqlite3, bash-completion")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/debian/${file})
endforeach()
include(CPack)
