// Gives textures and samplers variables of their own, and each operation the form that naga reads.
// It skips an operand that it does not know, with all that follow.
#include <algorithm>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/origins.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

using Kind = ForeignShader::Kind;
using View = ForeignShader::View;

struct Operands {
  Operands(const Instruction& it, std::size_t place) {
    if (place >= it.operands.size()) return;
    mask = it[place++];
    const auto take = [&](Word bit) { return (mask & bit) != 0 ? it[place++] : 0; };
    take(ImageOperandsBiasMask);
    level = take(ImageOperandsLodMask);
    slopes = {take(ImageOperandsGradMask), take(ImageOperandsGradMask)};
    offset = take(ImageOperandsConstOffsetMask | ImageOperandsOffsetMask);
    offsets = take(ImageOperandsConstOffsetsMask);
  }
  Word mask = 0;
  Id level = 0;
  std::pair<Id, Id> slopes;
  Id offset = 0;
  Id offsets = 0;
};

struct Texture {
  Id variable = 0;
  const ForeignShader::Slot* slot = nullptr;
  DType texel = float32;
  Word axes = 0;  // Of its coordinates, without that of the layers.
  bool layered = false;
  Word layers = 0;  // Or cubes.
  bool coherent = false;
};

class Images : public Builder {
 public:
  Images(Module& its_module, const std::vector<Resource>& resources)
      : Builder(its_module), origins_(its_module) {
    for (Word k = 0; k < resources.size(); ++k) {
      const auto& [slot, variables, layers] = resources[k];
      if (slot.kind == Kind::sampler)
        samplers_[variables[0]] = bind(module.unique(OpTypeSampler, 0, {}), k);
      if (slot.is_texture()) textures_[variables[0]] = declare(resources[k], k);
    }
  }

  std::optional<Id> lower(const Instruction& it) {
    if (it.type != 0 && is_handle(module, it.type)) return 0;
    if (!it.is_in(OpImageSampleImplicitLod, OpImageQuerySamples)) return std::nullopt;
    const Origin& origin = origins_[it[0]];
    const Texture& texture = textures_.at(origin.variable);
    switch (it.op) {
      case OpImageQueryLevels: return module.constant(it.type, 1);
      case OpImageQuerySize:
      case OpImageQuerySizeLod: return measure(it, texture);
      case OpImageFetch:
      case OpImageRead: return fit(it.type, read(it, texture));
      case OpImageWrite: write(it, texture); return 0;
      default:
        return fit(it.type,
                   sample(it, texture, origin.sampler != 0 ? origin.sampler : origin.variable));
    }
  }

 private:
  Id bind(Id type, Word binding) {
    const Id variable = module.variable(StorageClassUniformConstant, type);
    module.decorate(variable, DecorationDescriptorSet, 0);
    module.decorate(variable, DecorationBinding, binding);
    return variable;
  }

  Texture declare(const Resource& resource, Word binding) {
    const ForeignShader::Slot& slot = resource.slot;
    const Id old = resource.variables[0];
    Id type = module.pointee(old);
    if (module[type].op == OpTypeSampledImage) type = module[type][0];
    const bool stored = slot.kind == Kind::storage_texture;
    const std::optional<ImageFormat> format =
        stored ? image_format_of(*slot.format) : ImageFormatUnknown;
    if (!format) {
      module.refuse(fmt::format("{} as storage of {}", slot.describe(), slot.format->name),
                    "give it a texture of rgba8unorm.");
    }
    const bool cube = slot.view == View::cube || slot.view == View::cubes;
    const Dim dim = slot.view == View::line     ? Dim1D
                    : slot.view == View::volume ? Dim3D
                    : cube                      ? DimCube
                                                : Dim2D;
    Texture texture{.slot = &slot,
                    .texel = module.scalar(module[type][0]),
                    .axes = cube ? 3 : static_cast<Word>(dim) + 1,
                    .layered = slot.view == View::layers || slot.view == View::cubes,
                    .layers = resource.layers / (module[type][1] == DimCube ? 6 : 1),
                    .coherent = module.decoration(old, DecorationCoherent) ||
                                module.decoration(old, DecorationVolatile)};
    texture.variable = bind(module.unique(OpTypeImage, 0,
                                          {module.type(texture.texel), dim, 0, texture.layered, 0,
                                           stored ? 2U : 1U, *format}),
                            binding);
    if (stored && !slot.writes) module.decorate(texture.variable, DecorationNonWritable);
    if (stored && !slot.reads) module.decorate(texture.variable, DecorationNonReadable);
    return texture;
  }

  /// Cuts a vector short, or fills it with zeros.
  Id with_length(Word count, Id value) {
    const Word has = module.components(type_of(value));
    if (has == count) return value;
    return assemble(module.type(scalar_of(value), count), [&](Word k) {
      return k < has ? part(value, k) : module.constant(module.type(scalar_of(value)), 0);
    });
  }

  Id to_scalars(DType scalar, Id value) {
    if (is_float(scalar) || size_of(scalar) == size_of(scalar_of(value)))
      return resize(scalar, value);
    return emit(OpSConvert, module.like(type_of(value), scalar), {value});
  }

  Id fit(Id type, Id value) {
    return to_scalars(module.scalar(type), with_length(module.components(type), value));
  }

  /// naga leaves the number of layers out of it.
  Id size(const Texture& texture) {
    const Word axes =
        texture.slot->view == View::cube || texture.slot->view == View::cubes ? 2 : texture.axes;
    const Id type = module.type(int32, axes + texture.layered);
    const Id image = load(texture.variable);
    return texture.slot->kind == Kind::storage_texture
               ? emit(OpImageQuerySize, type, {image})
               : emit(OpImageQuerySizeLod, type, {image, module.constant(module.type(int32), 0)});
  }

  Id measure(const Instruction& it, const Texture& texture) {
    const Id all = size(texture);
    return fit(it.type, assemble(module.like(it.type, int32), [&](Word k) {
                 if (k < 2 || !texture.layered) return part(all, k);
                 return module.constant(module.type(int32), texture.layers);
               }));
  }

  Id place(const Instruction& it, const Texture& texture, const Operands& operands) {
    const bool shared =
        texture.coherent ||
        (operands.mask & (ImageOperandsMakeTexelVisibleMask | ImageOperandsVolatileTexelMask)) != 0;
    if (shared && texture.slot->reads && texture.slot->writes) {
      module.refuse(texture.slot->describe() + " as a coherent texture that is read and written",
                    "pass values between lanes in a coherent buffer.");
    }
    const Id type = module.type(int32, texture.axes + texture.layered);
    const Id given = fit(type, it[1]);
    return operands.offset == 0 ? given : apply(OpIAdd, given, fit(type, operands.offset));
  }

  Id read(const Instruction& it, const Texture& texture) {
    const Operands operands(it, 2);
    std::vector<Word> all = {0, place(it, texture, operands)};
    if (it.op == OpImageFetch) {
      const Id level = module.type(int32);
      all.insert(all.end(),
                 {ImageOperandsLodMask,
                  operands.level != 0 ? fit(level, operands.level) : module.constant(level, 0)});
    }
    all[0] = load(texture.variable);
    return emit(it.op, module.type(texture.texel, 4), all);
  }

  void write(const Instruction& it, const Texture& texture) {
    const Id where = place(it, texture, Operands(it, 3));
    const Id texel = fit(module.type(texture.texel, 4), it[2]);
    emit(OpImageWrite, 0, {load(texture.variable), where, texel});
  }

  Id coordinates(const Instruction& it, const Texture& texture) {
    const Id given = resize(float32, it[1]);
    if (it.op != OpImageSampleProjExplicitLod && !texture.layered)
      return with_length(texture.axes, given);
    const Id last = part(given, texture.axes);
    return assemble(module.type(float32, texture.axes + texture.layered), [&](Word k) {
      if (!texture.layered) return apply(OpFDiv, part(given, k), last);
      // naga would truncate the layer.
      return k < texture.axes ? part(given, k) : call(GLSLstd450RoundEven, {last});
    });
  }

  Id shifted(const Texture& texture, Id where, Id offset) {
    const Id extents = size(texture);
    const auto real = [&](Id whole) { return emit(OpConvertSToF, module.type(float32), {whole}); };
    return assemble(type_of(where), [&](Word k) {
      const Id start = part(where, k);
      if (k == texture.axes) return start;
      const Id texels = real(part(offset, k));
      return apply(OpFAdd, start, apply(OpFDiv, texels, real(part(extents, k))));
    });
  }

  Id sample(const Instruction& it, const Texture& texture, Id sampler) {
    const bool gathers = it.op == OpImageGather;
    if (!gathers && texture.texel != float32)
      module.refuse("a sampler on a texture of integers", "read it with texelFetch.");
    const Operands operands(it, gathers ? 3 : 2);
    const Id texel = module.type(texture.texel, 4);
    const auto at = [&](Id where, Id offset) {
      std::vector<Word> rest = {0};
      const auto add_operand = [&](Word bit, Id value) {
        rest[0] |= bit;
        rest.push_back(value);
      };
      if (operands.level != 0) add_operand(ImageOperandsLodMask, resize(float32, operands.level));
      for (const Id slope : {operands.slopes.first, operands.slopes.second}) {
        if (slope != 0) add_operand(ImageOperandsGradMask, resize(float32, slope));
      }
      if (offset != 0 && module.find(offset) != nullptr && scalar_of(offset) == int32) {
        add_operand(ImageOperandsConstOffsetMask, offset);
      } else if (offset != 0) {
        where = shifted(texture, where, offset);
      }
      const Id image = load(texture.variable);
      std::vector all = {
          emit(OpSampledImage, module.unique(OpTypeSampledImage, 0, {type_of(image)}),
               {image, load(samplers_.at(sampler))}),
          where};
      if (gathers) all.push_back(it[2]);
      if (rest[0] != 0) all.insert(all.end(), rest.begin(), rest.end());
      return emit(gathers ? OpImageGather : OpImageSampleExplicitLod, texel, all);
    };
    const Id where = coordinates(it, texture);
    if (operands.offsets == 0) return at(where, operands.offset);
    return assemble(texel, [&](Word k) { return part(at(where, part(operands.offsets, k)), 3); });
  }

  Origins origins_;
  std::map<Id, Texture> textures_;  // By their first variables, as are the samplers.
  std::map<Id, Id> samplers_;
};

}  // namespace

void lower_images(Module& module, const std::vector<Resource>& resources) {
  Images images(module, resources);
  images.rewrite([&](const Instruction& it) { return images.lower(it); });
}

}  // namespace lanewise::detail::foreign::spirv
