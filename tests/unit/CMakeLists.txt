# FOLDER/test_NAME.c is a program that tests src/FOLDER. The other C files beside it are helpers.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(unit-tests)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(test ${tests})
    cmake_path(GET test PARENT_PATH folder)
    cmake_path(GET test STEM stem)
    if(NOT TARGET ${folder}_testing)
        file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
        list(FILTER helpers EXCLUDE REGEX /test_[^/]*$)
        add_library(${folder}_testing STATIC EXCLUDE_FROM_ALL unit.c ${helpers})
        target_include_directories(${folder}_testing PUBLIC .)
        target_compile_definitions(${folder}_testing PUBLIC
                                   SAMPLES_DIR="${CMAKE_SOURCE_DIR}/tests/samples")
        target_link_libraries(${folder}_testing PUBLIC ${folder} PkgConfig::cmocka)
    endif()
    add_executable(${folder}_${stem} EXCLUDE_FROM_ALL ${test})
    target_link_libraries(${folder}_${stem} PRIVATE ${folder}_testing)
    add_dependencies(unit-tests ${folder}_${stem})
    add_test(NAME ${folder}/${stem} COMMAND ${folder}_${stem})
endforeach()
target_link_libraries(sched_testing PUBLIC config options)

add_library(nvml_standin MODULE EXCLUDE_FROM_ALL ../standins/nvml.c)
target_include_directories(nvml_standin PRIVATE ${CMAKE_SOURCE_DIR}/src)
add_dependencies(hardware_test_hardware nvml_standin)
target_compile_definitions(hardware_test_hardware PRIVATE
                           NVML_STANDIN_LIBRARY="$<TARGET_FILE:nvml_standin>")

add_library(jitter MODULE EXCLUDE_FROM_ALL ../standins/jitter.c)

# Black-box tests build these themselves. The target tells the linter where their headers are.
pkg_check_modules(openmpi ompi-c)
file(GLOB client_programs CONFIGURE_DEPENDS ../clients/*.c)
add_library(client_programs OBJECT EXCLUDE_FROM_ALL ${client_programs})
target_include_directories(client_programs SYSTEM PRIVATE ${pmix_INCLUDE_DIRS} ${openmpi_INCLUDE_DIRS})
