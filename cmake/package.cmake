# Debian packages: `weft`, and `weft-mpi`, which is apart because Open MPI brings so much along.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Weft project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME weft)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "Weft plays a fabric packet by packet, as a simulation or on real processes in
network namespaces or containers, and gives the same result on each.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "docker-compose, docker.io, perftest, python3, weft-mpi")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)

set(CPACK_DEBIAN_MPI_PACKAGE_NAME weft-mpi)
set(CPACK_DEBIAN_MPI_DESCRIPTION "This module lets mpirun divide a simulation or a sweep.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "weft (= ${PROJECT_VERSION}), openmpi-bin")

include(CPack)
