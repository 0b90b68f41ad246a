// The input serves as a damaged entry of the disk cache, and as the contents of a sound one.
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "parsers/harness.hpp"
#include "runtime/device/disk_cache.hpp"

namespace parsers {
namespace {

using namespace lanewise::detail;

bool check_cache(std::string_view input) {
  setenv("LANEWISE_CACHE_DIR", scratch_folder().c_str(), 1);
  unsetenv("LANEWISE_CACHE_MB");
  const Hash key = hash_of("key");
  const Hash other = hash_of("other");
  const auto path_of = [](const Hash& of) { return scratch_folder() / (of.hex() + ".lwcode"); };
  const auto misses = [&](const Hash& at, std::string_view bytes) {
    write_file(path_of(at), bytes);
    return !read_cache_entry(at);
  };

  const auto entry_for = [&](const std::string& contents) {
    std::filesystem::remove(path_of(key));
    write_cache_entry(key, contents);
    require(read_cache_entry(key) == contents, "an entry is read as it was written");
    std::ostringstream stream;
    stream << std::ifstream(path_of(key), std::ios::binary).rdbuf();
    return stream.str();
  };

  // libFuzzer watches comparisons, and so does find right checksums.
  require(misses(key, input) || entry_for(*read_cache_entry(key)) == input,
          "a file that the cache would not write is a miss");
  const std::string sound = entry_for(std::string(input));
  require(misses(other, sound), "another key's entry is a miss");
  const Hash choice = hash_of(input);
  const std::size_t place = choice.low % sound.size();
  require(misses(key, sound.substr(0, place)), "an entry that is cut short is a miss");
  require(misses(key, sound + sound[place]), "an entry that has grown is a miss");
  std::string flipped = sound;
  flipped[place] = static_cast<char>(flipped[place] ^ 1 << choice.high % 8);
  require(misses(key, flipped), "an entry with a wrong bit is a miss");
  return true;
}

std::vector<std::string> cache_seeds() {
  return {"", std::string(1, '\0'), "0123456789abcdef0123456789abcdef\177ELF"};
}

}  // namespace

const Harness cache = {"cache", check_cache, cache_seeds};

}  // namespace parsers
