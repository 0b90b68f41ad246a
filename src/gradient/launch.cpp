#include "gradient/launch.hpp"

#include <algorithm>

#include "gradient/launch_call.hpp"
#include "lanewise/tensor/creation.hpp"

namespace lanewise::detail::gradient {
namespace {

using derive::Slot;

class Launch final : public Operation {
 public:
  explicit Launch(LaunchCall call) : call_(std::move(call)) {}

  std::vector<Tensor> run(std::span<const Operand> operands) const override {
    std::vector<Slot> slots;
    for (int k = 0; k < std::ssize(call_.parameters); ++k)
      slots.push_back({Slot::Kind::argument, k});
    ArrayRef counts;
    call_.launch(Kernel(call_.kernel), slots,
                 call_.size([&](int port) { return operands[port].view; }, counts),
                 [&](Slot slot) { return operands[call_.parameters[slot.item].port].view; });
    return {};
  }

  Flow flow(Mode mode, const Ports& active) const override {
    const Ports given = call_.by_parameter(active);
    const Flow& found = mode == Mode::forward
                            ? call_.derivatives->forward_flow(given)
                            : call_.derivatives->reverse_flow(given, call_.survey.findings);
    Flow flow{Ports(call_.port_count), Ports(call_.port_count)};
    for (int k = 0; k < std::ssize(given); ++k) {
      const LaunchCall::Parameter& parameter = call_.parameters[k];
      if (parameter.port < 0) continue;
      flow.carries[parameter.port] = found.carries[k] && call_.derivatives->is_written(k);
      flow.keeps[parameter.old_port] = mode == Mode::reverse && found.keeps[k];
    }
    if (!call_.lanes) flow.keeps.back() = true;
    return flow;
  }

  std::vector<Tensor> push(Forward& step) const override {
    const std::span<const Operand> operands = step.operands();
    Ports active;
    bool has_gaps = false;
    for (int port = 0; port < std::ssize(operands); ++port) {
      const std::optional<Change> tangent = step.tangent(port);
      active.push_back(tangent.has_value());
      has_gaps =
          has_gaps || (tangent && (tangent->gaps != Gaps::none || operands[port].is_written));
    }
    active = call_.by_parameter(active);
    if (std::ranges::count(call_.derivatives->forward_flow(active).carries, true) == 0)
      return step.run();
    const TangentKernel& made = call_.derivatives->tangent(active, has_gaps);

    // Those that change in place come first, so that no view of them is copied for it.
    const auto role_of = [&](int k) { return call_.program().arrays[k].role; };
    std::vector<Tensor> tangents(active.size());
    for (const bool is_written : {true, false}) {
      for (int k = 0; k < std::ssize(active); ++k) {
        if (!made.carries[k] || call_.derivatives->is_written(k) != is_written) continue;
        const LaunchCall::Parameter& given = call_.parameters[k];
        tangents[k] = role_of(k) == Role::out ? empty(given.layout.shape, given.type, call_.device)
                      : is_written            ? step.in_place(given.port)
                                              : step.tangent(given.port)->values;
      }
    }
    ArrayRef counts;
    call_.launch(made.tangent.kernel, made.tangent.slots,
                 call_.size([&](int port) { return operands[port].view; }, counts), [&](Slot slot) {
                   if (slot.kind == Slot::Kind::change) return tangents[slot.item];
                   return operands[call_.parameters[slot.item].port].view;
                 });
    for (int k = 0; k < std::ssize(active); ++k) {
      if (made.carries[k] && role_of(k) == Role::out)
        step.set(call_.parameters[k].port, {tangents[k], Gaps::some});
    }
    return {};
  }

  void pull(Backward& step) const override { pull_launch(call_, step); }

 private:
  LaunchCall call_;
};

}  // namespace

void perform_launch(const std::shared_ptr<KernelState>& kernel, const LaunchCounts& counts,
                    std::span<const Argument> arguments) {
  std::vector<Operand> operands;
  const auto launch = std::make_shared<Launch>(LaunchCall(kernel, counts, arguments, operands));
  perform(launch, operands);
}

}  // namespace lanewise::detail::gradient
