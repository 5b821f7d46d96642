/// Where the parts of an rxe host lie: beside the programs, and in the fabric's folder.
#pragma once

#include <filesystem>
#include <string>

namespace weft::rxe {

/// The command that makes the guest and installs QEMU: in an installation, or in the sources.
std::string guest_maker();

/// Made by that. Throws an `EmulatorError` that says so if they are missing.
struct GuestFiles {
  GuestFiles();

  std::filesystem::path kernel;
  std::filesystem::path initramfs;
  std::string release;
};

/// An rxe host of a standing fabric.
struct Place {
  std::filesystem::path folder;
  std::string node;

  /// Takes commands, if the host is a guest.
  [[nodiscard]] std::filesystem::path socket() const { return folder / ("rxe-" + node + ".sock"); }
  /// Holds the device's name, if the device is the machine's kernel's.
  [[nodiscard]] std::filesystem::path device_file() const { return folder / ("rxe-" + node); }
};

}  // namespace weft::rxe
