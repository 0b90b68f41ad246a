// A WGSL, SPIR-V or GLSL shader with its code on each device: checks a launch, and submits it.
#pragma once

#include <map>
#include <mutex>

#include "compute/foreign/reflect.hpp"
#include "compute/shader_state.hpp"

namespace lanewise::detail::foreign {

class LANEWISE_EXPORT WebGpuShader : public ShaderState {
 public:
  explicit WebGpuShader(ForeignShader reflected) : shader(std::move(reflected)) {}

  std::string describe() const override { return shader.describe(); }
  std::span<const std::string_view> backends() const override;
  std::optional<Declared> declared(DeviceState& device, const BindingKey& key) override;
  void launch(DeviceState& device, const Xyz& groups, ShaderArguments arguments) override;
  bool launch_plainly(const Xyz& groups, std::span<const PlainArgument> arguments) override;

  struct Compiled {
    std::shared_ptr<Code> code;
    bool watches_loops = false;
    std::uint32_t lock_words = 0;
  };
  const Compiled& code_for(DeviceState& device, const Adaptation& adaptation);

  const ForeignShader shader;

 private:
  using Slot = ForeignShader::Slot;
  struct Launch;

  /// The bytes of a block or a member that is given from the host.
  void place(std::span<std::byte> target, const Namer& name, TypeSet types,
             const BoundData& data) const;
  std::vector<std::byte> pack_members(const Slot& slot, ShaderArguments arguments) const;
  void check_size(const Slot& slot, std::size_t bytes) const;
  void bind_buffer(Launch& launch, const Slot& slot, const BoundData& data) const;
  void bind_texture(Launch& launch, const Slot& slot, const BoundData& data) const;
  void bind(Launch& launch, ShaderArguments arguments) const;
  void remember_if_plain(DeviceState& device, const Compiled& compiled, ShaderArguments arguments);

  /// What was checked at the last launch that had only buffers, in the order of the slots.
  struct Plain {
    DeviceState* device = nullptr;
    Code* code = nullptr;
    std::vector<const ElementType*> elements;
    ForeignDispatch dispatch;  // These two are kept so that a launch allocates nothing.
    std::vector<Touch> touches;
  };

  std::mutex mutex_;
  Plain plain_;
  std::map<std::pair<const DeviceState*, Adaptation>, Compiled> codes_;
};

}  // namespace lanewise::detail::foreign
