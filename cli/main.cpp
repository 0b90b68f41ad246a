// The `lanewise` command's arguments. It exits with 0, with 1 for a failure, or with 2 for misuse.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"

namespace {

using namespace lanewise::cli;

void add_run(CLI::App& app, RunRequest& request) {
  CLI::App* run =
      app.add_subcommand("run", "Run a WGSL, SPIR-V, GLSL or CUDA shader on .npy and PNG files");
  run->add_option("shader", request.shader, "A .wgsl, .spv, .comp or .cu file")->required();
  const auto repeated = [&](const char* name, std::vector<std::string>& values, const char* form,
                            const char* help) {
    return run->add_option(name, values, help)->type_name(form)->allow_extra_args(false);
  };
  repeated("--in", request.inputs, "[GROUP.]BINDING=FILE",
           "An input. A name can stand for the numbers");
  repeated("--out", request.outputs, "BINDING=SIZE:FILE",
           "An output: sizes and one of the formats bBhHiIef, as in 64x64xf; a number of bytes; or "
           "a texture's sizes")
      ->required();
  repeated("--value", request.values, "BINDING=NUMBER",
           "A parameter, a uniform or a push constant");
  repeated("--sampler", request.samplers, "BINDING=FILTER[,ADDRESS]",
           "nearest or linear; clamp, repeat or mirror");
  repeated("--define", request.defines, "NAME[=TEXT]", "A macro, for GLSL and CUDA");
  repeated("--include", request.folders, "FOLDER",
           "Where #include looks, after the shader's own folder");
  run->add_option("--shared-bytes", request.shared_bytes, "CUDA's dynamic shared memory")
      ->type_name("N");
  repeated("--constant", request.constants, "NAME=VALUE",
           "An override, a specialisation constant or a macro");
  run->add_option("--groups", request.groups,
                  "Workgroups; by default, the first output's first size")
      ->type_name("X[,Y[,Z]]");
  run->add_option("--block", request.block, "The threads of a CUDA block; by default, one")
      ->type_name("X[,Y[,Z]]");
  run->add_option("--entry", request.entry, "The entry point; by default, the only one or main")
      ->type_name("NAME");
  run->add_option("--device", request.device, "By default, the first that speaks the language")
      ->type_name("NAME");
  run->footer(
      "Examples:\n"
      "  lanewise run blur.wgsl --in 0=a.npy --out 1=100xf:b.npy\n"
      "  lanewise run grey.comp --in 0=a.png --out 1=480x640:b.png --groups 80,60\n"
      "  lanewise run scale.cu --in 0=a.npy --out 1=4096xf:b.npy --groups 16 --block 256 "
      "--constant GAIN=2");
  run->callback([&] { run_shader(request); });
}

int run_command(int argc, char** argv) {
  CLI::App app("Runs compute shaders, and tells what this machine's devices can do.", "lanewise");
  app.set_version_flag("--version", LANEWISE_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Examples:\n"
      "  lanewise devices\n"
      "  lanewise run blur.wgsl --in 0=a.npy --out 1=100xf:b.npy\n"
      "  lanewise bench --device cpu");

  bool as_json = false;
  CLI::App* devices =
      app.add_subcommand("devices", "List the devices, and how to get the missing ones");
  devices->add_flag("--json", as_json, "Print JSON");
  devices->footer("Example:\n  lanewise devices --json");
  devices->callback([&] { list_devices(as_json); });

  RunRequest request;
  add_run(app, request);

  std::string path;
  CLI::App* inspect =
      app.add_subcommand("inspect", "Verify an exported file, and list its kernels");
  inspect->add_option("file", path, "A file that export has written")->required();
  inspect->footer("Example:\n  lanewise inspect physics.lwk");
  inspect->callback([&] { inspect_file(path); });

  std::vector<std::string> names;
  CLI::App* bench =
      app.add_subcommand("bench", "Measure bandwidth, launches and matmul for a few seconds");
  bench->add_option("--device", names, "By default, every one")->type_name("NAME");
  bench->footer("Example:\n  lanewise bench --device cuda");
  bench->callback([&] { measure_devices(names); });

  CLI::App* cache = app.add_subcommand("cache", "Show or empty the cache of compiled kernels");
  cache->require_subcommand(1);
  cache->footer("Example:\n  lanewise cache info");
  cache->add_subcommand("info", "Show its folder and size")->callback(describe_cache);
  cache->add_subcommand("clear", "Remove its entries, and no other files")->callback(clear_cache);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (std::fflush(stdout) == 0) return 0;
  throw std::runtime_error("the output cannot be written.\nFix: send it somewhere with room.");
}

}  // namespace

int main(int argc, char** argv) try {
  return run_command(argc, argv);
} catch (const UsageError& error) {
  std::fprintf(stderr, "lanewise: %s\nFix: see lanewise --help, or --help after a command.\n",
               error.what());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "lanewise: %s\n", error.what());
  return 1;
}
