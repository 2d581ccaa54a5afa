file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(headroom_bench ${sources})
target_link_libraries(headroom_bench PRIVATE test_support)
add_dependencies(headroom_bench headroom)
