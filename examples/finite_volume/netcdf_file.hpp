// Writes snapshots to a netCDF file, if the program was built with libnetcdf.
#pragma once

#include <string>
#include <vector>

#include "simulation.hpp"

namespace finite_volume {

/// Every rank makes one and calls `append`. Rank 0 writes.
class NetcdfFile {
 public:
  /// Throws `lw::Error` if the file cannot be written.
  NetcdfFile(std::string path, const Simulation& simulation, const lw::Communicator& comm);

  void append();

 private:
  std::string path_;
  const Simulation& simulation_;
  bool writes_;
};

}  // namespace finite_volume
