# Save beside the folder made by: tvcheck --init c mine
cmake_minimum_required(VERSION 3.18)
project(kernels C)
enable_testing()

find_package(Threads REQUIRED)
add_executable(runner mine/backend.c mine/tvrunner.c)
target_link_libraries(runner Threads::Threads)

find_program(TVGEN tvgen REQUIRED)
find_program(TVCHECK tvcheck REQUIRED)
set(operators add)
list(JOIN operators "," all)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)

add_test(NAME vectors COMMAND ${TVGEN} build --tier smoke --op ${all})
set_tests_properties(vectors PROPERTIES FIXTURES_SETUP suite)
foreach(op IN LISTS operators)
  add_test(NAME ${op} COMMAND ${TVCHECK} --no-config --op ${op} --junit ${op}.xml
           --backend "exec:${emulator} '$<TARGET_FILE:runner>'")
  set_tests_properties(${op} PROPERTIES FIXTURES_REQUIRED suite)
endforeach()
