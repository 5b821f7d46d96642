# What `cmake --install` puts under a prefix, beside libweft. The whole tree can be moved.

# The programs find each other and their modules in their own folder, and the soft-RoCE guest beside
# that, as they do in the build tree. bin/ has links to them.
set(home lib/weft)
install(TARGETS weft weft-hostagent weft-switchd weft-rxe weft-verbs weft_rxe_preload
  weft_verbs_preload RUNTIME DESTINATION ${home}/bin LIBRARY DESTINATION ${home}/bin)
if(TARGET weft_mpi)
  install(TARGETS weft_mpi LIBRARY DESTINATION ${home}/bin COMPONENT mpi)
endif()
install(PROGRAMS scripts/guest DESTINATION ${home}/scripts)
install(FILES scripts/setup.sh DESTINATION ${home}/scripts)
install(FILES containers/rxe/init.sh DESTINATION ${home}/containers/rxe)

function(weft_install_link name target)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
  file(CREATE_LINK ../${home}/${target} ${PROJECT_BINARY_DIR}/links/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${name} DESTINATION bin)
endfunction()
foreach(program weft weft-hostagent weft-switchd weft-rxe)
  weft_install_link(${program} bin/${program})
endforeach()
weft_install_link(weft-guest scripts/guest)

# Compressed, as Debian has them.
add_custom_command(OUTPUT weft.1.gz DEPENDS weft VERBATIM
  COMMAND weft manual > weft.1 COMMAND gzip --best --force --no-name weft.1)
add_custom_target(manual ALL DEPENDS weft.1.gz)
install(FILES ${PROJECT_BINARY_DIR}/weft.1.gz DESTINATION share/man/man1)
install(FILES cli/weft.bash DESTINATION share/bash-completion/completions RENAME weft)

install(DIRECTORY examples topologies/presets DESTINATION share/weft USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY python/weft DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/weft RENAME copyright)
# The programs hold code of these packages. The smallest Debian images lack such files.
foreach(package libcli11-dev libdpdk-dev libjemalloc-dev libjs-chart.js nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/weft/licences
    RENAME ${package} OPTIONAL)
endforeach()
# The image is built without these.
install(FILES docs/experiment.schema.json DESTINATION share/weft OPTIONAL)
install(FILES README.md CONTRIBUTING.md DESTINATION share/doc/weft OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/weft OPTIONAL)
