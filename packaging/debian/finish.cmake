# Run by CPack on the staged files: adds what Debian asks of every package.
file(READ ${CMAKE_CURRENT_LIST_DIR}/../../NOTICE notice)
string(REPLACE "see LICENSE." "see\n/usr/share/common-licenses/Apache-2.0." notice "${notice}")
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
string(TIMESTAMP year "%Y" UTC)

foreach(component IN LISTS CPACK_COMPONENTS_ALL)
    string(TOUPPER ${component} key)
    set(package ${CPACK_DEBIAN_${key}_PACKAGE_NAME})
    set(root ${CPACK_TEMPORARY_DIRECTORY}/${component})
    set(doc ${root}/usr/share/doc/${package})
    file(WRITE ${doc}/copyright "Copyright ${year} the contributors to Berth.\n\n${notice}")
    file(WRITE ${doc}/changelog "berth (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Berth ${CPACK_PACKAGE_VERSION}.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
    execute_process(COMMAND gzip -9n ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
    if(CPACK_PACKAGE_CONTACT MATCHES @localhost)
        file(WRITE ${root}/usr/share/lintian/overrides/${package}
             "# It was built without MAINTAINER, for its builder's own use.
${package}: bogus-mail-host *
${package}: bogus-mail-host-in-debian-changelog *
")
    endif()
endforeach()

set(root ${CPACK_TEMPORARY_DIRECTORY}/berth)
file(REMOVE ${root}/usr/share/doc/berth/LICENSE)
file(MAKE_DIRECTORY ${root}/etc/berth)
file(READ ${CMAKE_CURRENT_LIST_DIR}/lintian-overrides overrides)
file(APPEND ${root}/usr/share/lintian/overrides/berth "${overrides}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/../systemd/default ${root}/etc/default/berth COPYONLY)

# Whatever the builder's umask is.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
