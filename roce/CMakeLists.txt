pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET GLOBAL libisal)

add_library(weft_roce
  dcqcn.cpp endpoint.cpp ethernet_port.cpp packet.cpp pause.cpp queue_pair.cpp requester.cpp
  responder.cpp wire.cpp)
target_link_libraries(weft_roce PUBLIC weft_core PRIVATE PkgConfig::ISAL)
