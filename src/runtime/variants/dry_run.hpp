// A device that runs nothing, and notes which code the work that it is given would need. Export
// uses one for each target, whose hardware need not be present.
#pragma once

#include <functional>
#include <mutex>

#include "runtime/variants/stored_code.hpp"

namespace lanewise::detail {

/// How to compile for a target.
struct CrossCompiler {
  Target target;
  DeviceLimits limits;
  std::string id;  // As `Backend::compiler_id`.
  std::function<std::string(const ir::Program&)> generate;
  std::function<std::string(const std::string&)> compile;
};

/// A variant that a launch asked for.
struct Wanted {
  std::shared_ptr<const ir::Program> canonical;
  Facts facts;
  bool has_fallback = false;  // Whether its caller can do without code for other facts.
};

class DryRun : public Backend {
 public:
  /// The device of a target, which is opened once. `describe` is called only then.
  static DeviceState& open(const std::string& target_name,
                           const std::function<CrossCompiler()>& describe);
  /// Null for any other device.
  static DryRun* of(const DeviceState& device);

  explicit DryRun(CrossCompiler compiler);

  /// Calls `work`, and gives the variants that it launched here.
  std::vector<Wanted> watch(const std::function<void()>& work);
  /// What stands for a variant's code.
  static std::shared_ptr<Code> placeholder(const ir::Program& canonical, const Facts& facts);
  void note_launch(const Code& code);

  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) override;
  std::unique_ptr<Memory> borrow(std::uint64_t address, std::size_t bytes) override;
  std::unique_ptr<Queue> create_queue() override;
  std::string generate(const ir::Program& program) override { return compiler_.generate(program); }
  std::string compile(const std::string& source) override { return compiler_.compile(source); }
  std::unique_ptr<Code> load(const std::string& /*binary*/,
                             const ir::Program& /*program*/) override {
    return std::make_unique<Code>();
  }

 private:
  CrossCompiler compiler_;
  std::mutex mutex_;
  std::vector<Wanted> launched_;
};

}  // namespace lanewise::detail
