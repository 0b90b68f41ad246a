// A WGSL, SPIR-V or GLSL shader that the user wrote, with what its declarations say.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/core/number.hpp"
#include "runtime/driver/texture_format.hpp"
#include "runtime/driver/type_set.hpp"

namespace lanewise::detail {

struct ForeignShader {
  enum class Language : std::uint8_t { wgsl, spirv, glsl };
  enum class Kind : std::uint8_t {
    uniform,
    storage,
    push_constants,
    sampled_texture,
    storage_texture,
    sampler
  };
  enum class View : std::uint8_t { line, plane, volume, layers, cube, cubes };

  /// A member of a block, which a launch may give by its name.
  struct Member {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    TypeSet types = {};
  };

  /// What a launch binds one thing to. The sampler in GLSL's `sampler2D` is a slot of its own, with
  /// the name and numbers of its texture.
  struct Slot {
    int group = 0;
    int binding = 0;  // Or `unnumbered`.
    std::string name;
    Kind kind = Kind::storage;
    bool reads = true;
    bool writes = false;
    std::uint64_t least_bytes = 0;
    /// Of the scalars in a buffer; empty if they are not known. For a sampled texture, or a storage
    /// texture without a format, what its texels are read as: float32, int32 or uint32.
    TypeSet types = {};
    std::vector<Member> members = {};  // Only of push constants, and of GLSL's loose uniforms.
    /// The scalars in its first `known_bytes`. Some may be left out.
    std::vector<Field> fields = {};
    View view = View::plane;
    const TextureFormat* format = nullptr;  // Of a storage texture that states it.
    bool counts_layers = false;             // See `Adaptation::layers`.

    bool is_texture() const {
      return kind == Kind::sampled_texture || kind == Kind::storage_texture;
    }
    /// Text such as `binding 1 ("y")`.
    LANEWISE_EXPORT std::string describe() const;
  };
  static constexpr int unnumbered = -1;
  static constexpr std::uint64_t known_bytes = 512;

  Language language = Language::wgsl;
  std::string source;  // WGSL's text, or SPIR-V's words. GLSL becomes those as it is read.
  std::string entry;
  std::vector<std::pair<std::string, Number>> constants;  // Keyed as the driver wants them.
  std::vector<Slot> slots;         // Those that the entry point uses, by group and binding.
  std::vector<Slot> unused_slots;  // The rest.
  std::uint64_t shared_bytes = 0;
  /// Whether, once adapted, it has a storage buffer after its slots for `Adaptation::watch_loops`.
  bool watches_loops = false;
  /// How many more zeros that buffer has after its two, for locks. With any, `watches_loops` is
  /// set.
  std::uint32_t lock_words = 0;

  bool has_sampler() const;
  /// The start of a message, such as `WGSL shader "scale"`.
  LANEWISE_EXPORT std::string describe() const;
};

}  // namespace lanewise::detail
