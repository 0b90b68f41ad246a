// Machine code that was compiled ahead of time, and came from a file.
//
// It is found by the text of a canonical program, so it serves a user's kernel, and just as well
// the kernels that the library makes for a stencil or a derivative. Code that assumes less than a
// launch knows can stand in for the variant that the launch would compile.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/hash.hpp"
#include "lanewise/core/error.hpp"
#include "passes/facts.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

class DeviceState;

/// The version, and a digest of the sources that decide how machine code is made and called. The
/// build generates it.
const char* release_name();

struct StoredVariant {
  Facts facts;
  std::string kernel;  // Its lowered `ir::Interface`, as text.
  int binary = 0;      // Its position in `StoredCode::binaries`.
};

/// What one file holds for one target.
struct StoredCode {
  std::string target;  // Such as "cuda:sm_90".
  int subgroup_size = 0;
  std::multimap<Hash, StoredVariant> variants;  // By `key_of`.
  std::vector<std::string> binaries;
};

/// A second base of the backends that can run stored code.
class CodeLoader {
 public:
  enum class Fit : std::uint8_t { none, runs, same_as_compiled };

  virtual Fit fit_of(const std::string& target) const = 0;
  /// As `Backend::load`. It needs no compiler.
  virtual std::unique_ptr<Code> load_stored(const std::string& binary,
                                            const ir::Program& program) = 0;

  /// Why it has no compiler, and how to get one. Both are empty if it has.
  std::string no_compiler, compiler_fix;

 protected:
  ~CodeLoader() = default;
};

/// A device without a compiler is asked for code that no file holds.
class MissingCode : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

bool lacks_compiler(const DeviceState& device);

/// Every launch in the process may use it, for as long as it lives.
void offer_code(const std::shared_ptr<const StoredCode>& code);
/// The targets of the code that is on offer, such as those that start with "cuda:".
std::vector<std::string> offered_targets(const std::string& prefix);

Hash key_of(const ir::Program& canonical);
/// Whether code that was compiled for `assumed` is right for a launch of which `known` holds.
bool is_implied(const Facts& assumed, const Facts& known);
/// The facts that hold for every launch that passes its values and its counts in the same way.
Facts weakest_facts(Facts facts, const ir::Program& canonical, const Target& target);

struct FoundCode {
  std::shared_ptr<Code> code;  // Null if there is none.
  ir::Interface kernel = {};
  bool is_folded = false;
  bool is_stand_in = false;  // The device's compiler would make other code.
};

/// Loads the offered code that assumes the most. Throws `MissingCode` if there is none, and no
/// compiler either.
FoundCode find_stored_code(DeviceState& device, const ir::Program& canonical, const Facts& facts,
                           bool takes_stand_in);

}  // namespace lanewise::detail
