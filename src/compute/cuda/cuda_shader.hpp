// A user's CUDA C++ as a shader.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "compute/cuda/program.hpp"
#include "compute/shader_state.hpp"

namespace lanewise::detail {

std::shared_ptr<ShaderState> read_cuda_shader(std::string_view source,
                                              const ShaderOptions& options);

class CudaShader : public ShaderState {
 public:
  CudaShader(std::string_view source, const ShaderOptions& options);

  std::string describe() const override;
  std::span<const std::string_view> backends() const override;
  std::optional<Declared> declared(DeviceState& device, const BindingKey& key) override;
  void launch(DeviceState& device, const Xyz& groups, ShaderArguments arguments) override;
  bool launch_plainly(const Xyz& groups, std::span<const PlainArgument> arguments) override;

  /// As it was compiled when the shader was made; null if there was no compiler.
  const cuda_source::Program* program() const { return first_.get(); }

 private:
  /// The shader on one device. Graphs that launch it share it.
  struct Loaded : std::enable_shared_from_this<Loaded> {
    DeviceState* device = nullptr;
    std::shared_ptr<const cuda_source::Program> program;
    std::shared_ptr<Code> code;
    /// For each parameter, the one scalar type that it holds, or null.
    std::vector<const ElementType*> usual_elements;
    std::vector<std::unique_ptr<Memory>> variables;
    /// Stands for all the variables, so that streams and graphs keep order on them.
    std::shared_ptr<Allocation> order;
  };
  class Launch;

  const Loaded& loaded_on(DeviceState& device);
  std::shared_ptr<Loaded> load(DeviceState& device) const;

  const cuda_source::Source source_;
  const std::shared_ptr<const cuda_source::Program> first_;
  std::mutex mutex_;
  std::map<const DeviceState*, std::shared_ptr<Loaded>> loaded_;
  std::atomic<const Loaded*> latest_ = nullptr;
};

}  // namespace lanewise::detail
