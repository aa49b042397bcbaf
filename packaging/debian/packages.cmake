# `make deb`: a package for each component of ../install.cmake.
file(STRINGS ${CMAKE_SOURCE_DIR}/src/base/version.h version REGEX "define BERTH_VERSION ")
string(REGEX MATCH "[0-9.]+" CPACK_PACKAGE_VERSION "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/base/version.h)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "Berth <berth@localhost>")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish.cmake)
set(CPACK_COMPONENTS_ALL berth names)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workload manager for shared GPU clusters")

set(CPACK_DEBIAN_BERTH_PACKAGE_NAME berth)
set(CPACK_DEBIAN_BERTH_DESCRIPTION
"Berth queues, places and runs jobs, and takes Slurm's scripts, options and
configuration. This package has the controller, the agent, the web interface
and every command, as \"berth sbatch\" and so on. It can be installed beside
Slurm.")
set(CPACK_DEBIAN_BERTH_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_BERTH_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_BERTH_PACKAGE_SUGGESTS "berth-slurm-commands, bash-completion, mailx")
foreach(file conffiles postinst prerm postrm)
    list(APPEND CPACK_DEBIAN_BERTH_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()

set(CPACK_DEBIAN_NAMES_PACKAGE_NAME berth-slurm-commands)
set(CPACK_DEBIAN_NAMES_DESCRIPTION
"This package makes sbatch, srun, squeue and the rest of Slurm's command names
run Berth, with their manual pages and completion. It takes the place of
Slurm's own commands.")
set(CPACK_DEBIAN_NAMES_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_NAMES_PACKAGE_DEPENDS "berth (= ${CPACK_PACKAGE_VERSION})")
set(CPACK_DEBIAN_NAMES_PACKAGE_CONFLICTS "slurm-client, sview")

include(CPack)
