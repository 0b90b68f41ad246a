// The kernels that differentiate one kernel. Each is made at its first use, and kept with it.
#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "derive/contraction.hpp"
#include "derive/gather.hpp"
#include "gradient/operation.hpp"
#include "lanewise/compute/kernel.hpp"

namespace lanewise::detail::gradient {

struct Compiled {
  explicit Compiled(derive::Derivative derivative);

  std::vector<derive::Slot> slots;
  Kernel kernel;
};

struct TangentKernel {
  Compiled tangent;
  Ports carries;
};

struct AdjointKernels {
  struct Gather {
    Compiled compiled;
    int parameter;
    std::vector<int> axes;
    std::optional<Compiled> strays = {};
  };

  struct Contraction {
    Compiled compiled;
    std::vector<derive::Contraction::Range> kept;
    std::vector<int> summed;
  };

  std::vector<derive::Passage> passages;
  std::vector<bool> is_rewritten;
  derive::LogPlan log;
  std::optional<Compiled> counter = {};  // For a log in device memory.
  std::vector<Gather> gathers = {};
  std::vector<Contraction> contractions = {};
  std::optional<Compiled> adjoint = {};  // Unless those do all its work.
};

/// Any thread may use it. Lists of flags have one for each parameter.
class LaunchDerivatives {
 public:
  /// For launches whose memory is shared as `homes` says, and in which the values that `is_loaded`
  /// marks are given as arrays.
  static LaunchDerivatives& of(KernelState& kernel, const std::vector<int>& homes,
                               const std::vector<bool>& is_loaded);
  LaunchDerivatives(const ir::Program& program, const std::vector<int>& homes);

  /// What reverse mode starts from.
  const derive::Subject& subject() const { return backward_; }
  bool is_written(int parameter) const { return is_written_[parameter]; }

  /// These two throw `NotDifferentiable`.
  const Flow& forward_flow(const Ports& active);
  const Flow& reverse_flow(const Ports& active, const derive::Findings& findings);

  const TangentKernel& tangent(const Ports& active, bool has_gaps);
  const AdjointKernels& adjoint(const Ports& active, const derive::Findings& findings,
                                const Ports& seeded, bool has_gaps);

 private:
  derive::Subject forward_, backward_;
  std::vector<bool> is_written_;

  std::mutex mutex_;  // Guards the rest.
  std::map<Ports, Flow> forward_flows_;
  std::map<std::pair<Ports, derive::Findings>, Flow> reverse_flows_;
  std::map<std::pair<Ports, bool>, TangentKernel> tangents_;
  std::map<std::tuple<Ports, derive::Findings, Ports, bool>, AdjointKernels> adjoints_;
};

}  // namespace lanewise::detail::gradient
