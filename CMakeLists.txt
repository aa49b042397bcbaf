cmake_minimum_required(VERSION 3.20)
project(berth C)

option(BERTH_TESTS "Build the unit tests" ON)
option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_FUZZ "The same, and for libFuzzer: needs clang" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -g -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wno-format-nonliteral -Wvla -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--as-needed,--gc-sections,-z,relro)
add_library(sanitizers OBJECT EXCLUDE_FROM_ALL tests/sanitizers.c)
target_compile_definitions(sanitizers PRIVATE SANITIZER_REPORTS="${CMAKE_BINARY_DIR}/reports")
if(BERTH_FUZZ)
    add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link -DBERTH_FUZZ
                        -Wno-missing-field-initializers)
    set(unchecked -fno-sanitize=pointer-overflow) # to clang, unlike gcc, NULL + 0 is one
endif()
if(BERTH_SANITIZE OR BERTH_FUZZ)
    add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all ${unchecked})
    add_link_options(-fsanitize=address,undefined)
    if(NOT BERTH_FUZZ) # a fuzzer looks for leaks, and reports to its own log
        link_libraries(sanitizers)
        # The tests start programs by the ten thousand, and this saves a third of each start.
        set(is_module $<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>)
        add_compile_options($<IF:${is_module},-fPIC,-fno-pie>)
        string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie -static-libasan -static-libubsan")
        string(APPEND CMAKE_MODULE_LINKER_FLAGS " -static-libasan -static-libubsan")
        add_link_options(LINKER:--export-dynamic-symbol=__*san_*) # for those modules
    endif()
else()
    add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
foreach(package libprotobuf-c libuv sqlite3 openssl hwloc jansson zlib lua5.4 ncursesw pmix
                libmicrohttpd yaml-0.1 libcurl)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

# Linked in: each shared library costs every start of sbatch, and every fork of a shepherd.
find_library(PROTOBUF_C NAMES libprotobuf-c.a protobuf-c REQUIRED)
find_library(LZ4 NAMES liblz4.a lz4 REQUIRED)
find_library(XXHASH NAMES libxxhash.a xxhash REQUIRED)
# And this, so that berthd on the embedded store loads nothing for etcd's sake.
find_library(JANSSON NAMES libjansson.a jansson REQUIRED)

# The schemas.
find_program(PROTOC protoc-c REQUIRED)
set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS src/*/*.proto)
foreach(schema ${schemas})
    file(RELATIVE_PATH name ${CMAKE_SOURCE_DIR}/src ${schema})
    string(REPLACE .proto .pb-c name ${name})
    list(APPEND schema_sources ${generated}/${name}.c ${generated}/${name}.h)
endforeach()
add_custom_command(OUTPUT ${schema_sources} DEPENDS ${schemas}
    COMMAND ${PROTOC} -I${CMAKE_SOURCE_DIR}/src -I${libprotobuf-c_INCLUDEDIR} --c_out=${generated}
            ${schemas})
add_library(schema STATIC ${schema_sources})
target_include_directories(schema PUBLIC src)
target_include_directories(schema SYSTEM PUBLIC ${generated})
target_include_directories(schema SYSTEM PUBLIC ${libprotobuf-c_INCLUDE_DIRS})
target_link_libraries(schema PUBLIC ${PROTOBUF_C})

# Each folder of src/ is a library. One that has a main.c is also a program.
function(berth_folder folder)
    cmake_parse_arguments(arg "" PROGRAM USES ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c)
    list(FILTER sources EXCLUDE REGEX /main\\.c$)
    add_library(${folder} STATIC ${sources})
    target_include_directories(${folder} PUBLIC src)
    target_link_libraries(${folder} PUBLIC ${arg_USES})
    if(arg_PROGRAM)
        add_executable(${arg_PROGRAM} src/${folder}/main.c)
        target_link_libraries(${arg_PROGRAM} PRIVATE ${folder})
        set_property(GLOBAL APPEND PROPERTY berth_programs ${arg_PROGRAM})
    endif()
endfunction()

berth_folder(base)
berth_folder(model USES base schema m)
berth_folder(hardware USES model PkgConfig::hwloc ${CMAKE_DL_LIBS})
berth_folder(cgroup USES model)
berth_folder(config USES hardware)
berth_folder(options USES model)
berth_folder(sched USES model m ${CMAKE_DL_LIBS})
berth_folder(wire USES model ${LZ4} ${XXHASH})
berth_folder(client USES wire)
berth_folder(core USES config options sched wire)
berth_folder(ledger USES wire)
berth_folder(net USES wire PkgConfig::libuv PkgConfig::openssl)
berth_folder(store USES wire PkgConfig::sqlite3 PkgConfig::openssl Threads::Threads)
berth_folder(etcd USES wire ${JANSSON} PkgConfig::openssl Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(etcd SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS}) # it is loaded if needed
berth_folder(view USES client PkgConfig::jansson)
berth_folder(admin PROGRAM berth-admin USES cgroup client config hardware net PkgConfig::jansson)
berth_folder(agent PROGRAM berth-agent USES cgroup ledger net)
berth_folder(cli PROGRAM berth USES view options)
berth_folder(controller PROGRAM berthd USES core etcd net store Threads::Threads)
berth_folder(filter PROGRAM berth-filter USES options wire m PkgConfig::lua5.4)
berth_folder(kube PROGRAM berth-kube USES client PkgConfig::jansson PkgConfig::libcurl
             PkgConfig::openssl PkgConfig::yaml-0.1)
berth_folder(pmi PROGRAM berth-pmi USES wire PkgConfig::pmix Threads::Threads)
berth_folder(probe PROGRAM berth-probe USES hardware wire)
berth_folder(shepherd PROGRAM berth-shepherd USES cgroup ledger)
berth_folder(sim PROGRAM berth-sim USES client core m PkgConfig::jansson PkgConfig::zlib)
berth_folder(sview PROGRAM berth-sview USES view PkgConfig::ncursesw Threads::Threads)
set_target_properties(berth-sview PROPERTIES OUTPUT_NAME sview)
berth_folder(web PROGRAM berth-web USES view options PkgConfig::libmicrohttpd PkgConfig::openssl
             PkgConfig::zlib Threads::Threads)

# The page, its chart library and the API's description are part of berth-web.
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
set(page ${CMAKE_SOURCE_DIR}/src/web/page)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${page}
     ${page}/*.html ${page}/*.css ${page}/*.js ${page}/*.svg)
list(TRANSFORM page_files REPLACE ".+" "/page/\\0=${page}/\\0")
set(web_files ${page_files} /page/vendor/chart.js=${CHART_JS}
              /api/v1/openapi.json=${CMAKE_SOURCE_DIR}/src/web/openapi.json)
list(TRANSFORM web_files REPLACE "^/(page|api)/[^=]*=" "" OUTPUT_VARIABLE web_sources)
add_custom_command(OUTPUT ${generated}/web_files.c DEPENDS tools/embed.cmake ${web_sources} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${generated}/web_files.c "-DFILES=${web_files}"
            -P ${CMAKE_SOURCE_DIR}/tools/embed.cmake)
target_sources(web PRIVATE ${generated}/web_files.c)

# Bound once in the nursery, and not again in each shepherd that it forks.
target_link_options(berth-shepherd PRIVATE -Wl,-z,now)

set(slurm_commands sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol sdiag seff sinfo
                   sprio squeue sreport sshare sstat strigger srun)
foreach(command ${slurm_commands})
    file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    file(CREATE_LINK berth ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} SYMBOLIC)
endforeach()

include(packaging/install.cmake)

function(berth_bench name)
    add_executable(${name} EXCLUDE_FROM_ALL bench/${name}.c)
    target_link_libraries(${name} PRIVATE ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
endfunction()

berth_bench(archive store)
berth_bench(crowd ledger net options)
berth_bench(planner core)

if(BERTH_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/fuzz)
    add_subdirectory(tests/faults)
endif()
