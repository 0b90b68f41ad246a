// Advances a problem with one of the schemes, on any number of ranks.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "problems.hpp"

namespace finite_volume {

/// The names of the schemes for gas or for water. The first is the default.
std::vector<std::string> scheme_names(bool is_gas);
/// Throws `lw::ValueError` for an unknown name.
const Problem& problem_named(const std::string& name);

class Simulation {
 public:
  /// Throws `lw::ValueError` for an unknown scheme, or a grid without cells.
  Simulation(const Problem& problem, const std::string& scheme, const lw::Shape& shape,
             const lw::Communicator& comm = {});

  /// Steps to exactly this time, and calls `progress` now and then. Throws if the solution breaks
  /// down.
  void run_until(double end, const std::function<void()>& progress = [] {});

  const std::vector<lw::Grid>& fields() const { return fields_; }
  std::vector<std::string> field_names() const;
  double spacing() const { return spacing_; }
  double time() const { return time_; }
  long steps() const { return steps_; }
  /// The integral of the first field, over all ranks.
  double mass() const;
  /// Of all the cells, on the first rank.
  std::size_t hash() const;

 private:
  /// The longest stable step, on the device.
  lw::Tensor stable_step() const;
  void step(const lw::Tensor& dt);
  void apply(const lw::Stencil& stencil, const std::vector<lw::Grid>& targets,
             const lw::Tensor& dt) const;

  bool is_gas_;
  lw::Communicator comm_;
  double spacing_;
  float courant_ = 0;
  std::vector<lw::Stencil> stencils_;
  std::vector<lw::Grid> fields_;
  std::vector<lw::Grid> stage_;  // The fields after the first of two Runge-Kutta stages.
  double time_ = 0;
  long steps_ = 0;
};

}  // namespace finite_volume
