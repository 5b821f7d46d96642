find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(DPDK REQUIRED libdpdk)
pkg_check_modules(NETLINK REQUIRED IMPORTED_TARGET libnl-route-3.0)

protobuf_generate_cpp(control_source control_header control.proto)
add_library(weft_runtime
  division.cpp driver.cpp event_queue.cpp part.cpp recorder.cpp simulation.cpp windows.cpp
  board.cpp capture.cpp idle_clock.cpp live_counters.cpp lockstep.cpp lockstep_link.cpp outbox.cpp
  paced.cpp paced_windows.cpp
  channels.cpp interfaces.cpp local_socket.cpp message.cpp protocol.cpp ranks.cpp standing_node.cpp
  turnstile.cpp whole_file.cpp ${control_source})
# At -O3, GCC sees uninitialised values in Asio that are not there.
set_source_files_properties(channels.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-O2>)
target_include_directories(weft_runtime SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weft_runtime
  PUBLIC weft_roce
  PRIVATE PkgConfig::NETLINK protobuf::libprotobuf-lite Threads::Threads)

pkg_check_modules(MPI IMPORTED_TARGET ompi-c)
if(WEFT_MPI AND MPI_FOUND)
  add_library(weft_mpi MODULE mpi_ranks.cpp)
  set_target_properties(weft_mpi PROPERTIES
    OUTPUT_NAME weft-mpi LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_definitions(weft_mpi PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(weft_mpi PRIVATE PkgConfig::MPI)
endif()

# What only the daemons link. DPDK is static because its shared build loads every driver that is
# installed into each process. Drivers register themselves, so nothing refers to them.
add_library(weft_daemon
  af_packet.cpp daemon.cpp dpdk.cpp dpdk_port.cpp memif.cpp rxe_stack.cpp standing_daemon.cpp)
set(dpdk_drivers bus_vdev mempool_ring net_af_packet net_memif)
set(dpdk_libraries ethdev hash rcu net meter mbuf mempool ring eal telemetry kvargs)
list(TRANSFORM dpdk_drivers REPLACE ".+" ":librte_\\0.a")
list(TRANSFORM dpdk_libraries REPLACE ".+" ":librte_\\0.a")
list(TRANSFORM dpdk_drivers PREPEND -l)
list(TRANSFORM dpdk_libraries PREPEND -l)
target_compile_definitions(weft_daemon PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_include_directories(weft_daemon SYSTEM PRIVATE ${DPDK_INCLUDE_DIRS})
set_source_files_properties(dpdk.cpp dpdk_port.cpp memif.cpp
  PROPERTIES COMPILE_OPTIONS "${DPDK_CFLAGS_OTHER}")
target_link_libraries(weft_daemon
  PUBLIC weft_runtime
  PRIVATE CLI11::CLI11 spdlog::spdlog
    -Wl,--whole-archive ${dpdk_drivers} -Wl,--no-whole-archive ${dpdk_libraries} numa bsd)
