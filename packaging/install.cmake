# What `make install` and the packages hold.
#
# libexec/berth is a copy of the build's bin, since the programs find each other by being in one
# directory. All else that runs is a link to it. The component `names` has each path that Slurm's
# own packages have, and `berth` the rest.
set(libexec libexec/berth)

# Links in DESTINATION, one for each further argument. @NAME@ in the target stands for its name.
function(install_links component destination target)
    foreach(NAME ${ARGN})
        set(link ${CMAKE_BINARY_DIR}/links/${destination}/${NAME})
        string(CONFIGURE ${target} to @ONLY)
        file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/links/${destination})
        file(CREATE_LINK ${to} ${link} SYMBOLIC)
        install(FILES ${link} DESTINATION ${destination} COMPONENT ${component})
    endforeach()
endfunction()

get_property(programs GLOBAL PROPERTY berth_programs)
set(commands ${programs})
list(REMOVE_ITEM commands berth-admin berth-filter berth-pmi berth-probe berth-shepherd berth-sim
     berth-sview)
set(names ${slurm_commands} sview)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME berth)
install(TARGETS ${programs} DESTINATION ${libexec})
install_links(berth ${libexec} berth ${slurm_commands})
install_links(berth bin ../${libexec}/@NAME@ ${commands})
install_links(names bin ../${libexec}/@NAME@ ${names})

add_custom_target(manual DEPENDS ${programs}
    COMMAND ${CMAKE_SOURCE_DIR}/tools/manual ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_BINARY_DIR}/man)
install(DIRECTORY ${CMAKE_BINARY_DIR}/man/ DESTINATION share/man
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
list(TRANSFORM names APPEND .1.gz OUTPUT_VARIABLE pages)
install_links(names share/man/man1 berth-@NAME@ ${pages})
install_links(names share/man/man5 berth-config.5.gz slurm.conf.5.gz gres.conf.5.gz)

set(bash share/bash-completion/completions)
set(others ${commands})
list(REMOVE_ITEM others berth)
install(FILES packaging/completion/berth.bash DESTINATION ${bash} RENAME berth)
install_links(berth ${bash} berth ${others})
install_links(names ${bash} berth ${names})

# Debian's zsh looks in one directory under /usr, and in another under /usr/local.
list(JOIN commands " " zsh_commands)
list(JOIN names " " zsh_names)
configure_file(packaging/completion/berth.zsh.in _berth @ONLY)
file(CONFIGURE OUTPUT _berth_slurm CONTENT "#compdef @zsh_names@\n_berth \"$@\"\n" @ONLY)
foreach(pair berth:_berth names:_berth_slurm)
    string(REPLACE : ";" pair ${pair})
    list(POP_FRONT pair component file)
    install(CODE "
        set(directory site-functions)
        if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\")
            set(directory vendor-completions)
        endif()
        file(INSTALL \"${CMAKE_BINARY_DIR}/${file}\"
             DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/zsh/\${directory}\")" COMPONENT ${component})
endforeach()

# The units name the prefix, which is known only at installation. CPack's is a staging directory.
install(CODE "
    set(programs \"\${CMAKE_INSTALL_PREFIX}/${libexec}\")
    if(CPACK_PACKAGING_INSTALL_PREFIX)
        set(programs \${CPACK_PACKAGING_INSTALL_PREFIX}/${libexec})
    endif()
    file(GLOB templates \"${CMAKE_CURRENT_LIST_DIR}/systemd/*.service.in\")
    foreach(template \${templates})
        get_filename_component(unit \"\${template}\" NAME_WLE)
        configure_file(\"\${template}\" \"${CMAKE_BINARY_DIR}/units/\${unit}\" @ONLY)
        file(INSTALL \"${CMAKE_BINARY_DIR}/units/\${unit}\"
             DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system\")
    endforeach()")
install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME berth.conf)

install(FILES src/model/placement_plugin.h DESTINATION include/berth/model)
install(FILES README.md CONTRIBUTING.md LICENSE NOTICE DESTINATION share/doc/berth)
install(DIRECTORY docs examples DESTINATION share/doc/berth USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(FILES packaging/systemd/default DESTINATION share/doc/berth/examples)
install(DIRECTORY packaging/kubernetes DESTINATION share/doc/berth/examples)

include(packaging/debian/packages.cmake)
