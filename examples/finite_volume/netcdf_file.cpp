#include "netcdf_file.hpp"

#ifdef HAVE_NETCDF
#include <netcdf.h>
#endif

namespace finite_volume {

#ifdef HAVE_NETCDF
namespace {

/// The file is open only while it is written, so that it is whole if the run is cut short.
class OpenFile {
 public:
  OpenFile(const std::string& path, bool create) : path_(path) {
    check(create ? nc_create(path.c_str(), NC_CLOBBER | NC_64BIT_OFFSET, &id)
                 : nc_open(path.c_str(), NC_WRITE, &id));
  }
  ~OpenFile() { nc_close(id); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  void check(int status) const {
    if (status == NC_NOERR) return;
    throw lw::Error("cannot write " + path_ + ": " + nc_strerror(status) + ".",
                    "choose a folder that exists and has room.");
  }
  int variable(const std::string& name) const {
    int number = 0;
    check(nc_inq_varid(id, name.c_str(), &number));
    return number;
  }

  int id = -1;

 private:
  std::string path_;
};

}  // namespace

NetcdfFile::NetcdfFile(std::string path, const Simulation& simulation, const lw::Communicator& comm)
    : path_(std::move(path)), simulation_(simulation), writes_(comm.rank() == 0) {
  if (!writes_) return;
  const OpenFile file(path_, true);
  const lw::Shape shape = simulation.fields()[0].shape();
  const char* names[] = {"time", "y", "x"};
  int dimensions[3] = {};
  int number = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t length = axis == 0 ? NC_UNLIMITED : shape[axis - 1];
    file.check(nc_def_dim(file.id, names[axis], length, &dimensions[axis]));
    file.check(nc_def_var(file.id, names[axis], NC_DOUBLE, 1, &dimensions[axis], &number));
    file.check(nc_put_att_text(file.id, number, "units", 1, axis == 0 ? "s" : "m"));
  }
  for (const std::string& name : simulation.field_names())
    file.check(nc_def_var(file.id, name.c_str(), NC_FLOAT, 3, dimensions, &number));
  file.check(nc_enddef(file.id));
  for (int axis = 1; axis < 3; ++axis) {
    std::vector<double> centres(shape[axis - 1]);
    for (std::size_t k = 0; k < centres.size(); ++k)
      centres[k] = (static_cast<double>(k) + 0.5) * simulation.spacing();
    file.check(nc_put_var_double(file.id, file.variable(names[axis]), centres.data()));
  }
  file.check(nc_sync(file.id));
}

void NetcdfFile::append() {
  std::vector<std::vector<float>> fields;
  for (const lw::Grid& field : simulation_.fields()) fields.push_back(field.gather<float>(0));
  if (!writes_) return;
  const OpenFile file(path_, false);
  int time_axis = 0;
  std::size_t start[3] = {};
  file.check(nc_inq_unlimdim(file.id, &time_axis));
  file.check(nc_inq_dimlen(file.id, time_axis, start));
  const double time = simulation_.time();
  file.check(nc_put_var1_double(file.id, file.variable("time"), start, &time));
  const lw::Shape shape = simulation_.fields()[0].shape();
  const std::size_t count[] = {1, static_cast<std::size_t>(shape[0]),
                               static_cast<std::size_t>(shape[1])};
  for (std::size_t k = 0; k < fields.size(); ++k) {
    const int variable = file.variable(simulation_.field_names()[k]);
    file.check(nc_put_vara_float(file.id, variable, start, count, fields[k].data()));
  }
  file.check(nc_sync(file.id));
}

#else

NetcdfFile::NetcdfFile(std::string path, const Simulation& simulation, const lw::Communicator& comm)
    : path_(std::move(path)), simulation_(simulation), writes_(comm.rank() == 0) {
  append();
}

void NetcdfFile::append() {
  throw lw::Unsupported("cannot write " + path_ + ": this program was built without netCDF.",
                        "install libnetcdf-dev, and build again.");
}

#endif

}  // namespace finite_volume
