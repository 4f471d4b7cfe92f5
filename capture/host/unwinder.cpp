#include "capture/host/unwinder.h"

#include <cstdlib>
#include <cstring>
#include <string_view>

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "dissectors/core/base/text.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kMaxFrames = 96;
constexpr std::size_t kMaxFunctionLength = 80;

/// Without a symbol version, a compiler's suffix or the parameters.
std::string function_name(const char* symbol) {
  std::string name = symbol != nullptr ? symbol : "";
  name.resize(std::min(name.find_first_of("@."), name.size()));
  if (char* demangled =
          name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
    name = demangled;
    std::free(demangled);
    constexpr std::string_view kAnonymous = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;)
      name.erase(at, kAnonymous.size());
  }
  return escaped(name.substr(0, std::min(name.find('('), kMaxFunctionLength)));
}

std::string base_name(std::string_view path) {
  return escaped(path.substr(path.rfind('/') + 1, kMaxFunctionLength));
}

/// The module's file and the address within it.
std::pair<std::string, std::uint64_t> place_in(Dwfl_Module* module, std::uint64_t address) {
  Dwarf_Addr start = 0;
  const char* path = dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  return {path != nullptr ? path : "", address - start};
}

}  // namespace

struct Unwinder::Callbacks {
  /// Through the process's own root, since it may be in a container.
  static int find_elf(Dwfl_Module* module, void** owner, const char* name, Dwarf_Addr base, char** file,
                      Elf** elf) {
    const std::string path = fmt::format("/proc/{}/root{}", static_cast<Unwinder*>(*owner)->pid_, name);
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      return open(path.c_str(), O_RDONLY | O_CLOEXEC);
    return dwfl_linux_proc_find_elf(module, owner, name, base, file, elf);  // reads a deleted one from memory
  }

  static bool read_word(Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* owner) {
    const ThreadCopy& copy = *static_cast<Unwinder*>(owner)->copy_;
    const std::uint64_t offset = address - copy.stack_start;
    if (offset < copy.stack.size() && copy.stack.size() - offset >= sizeof *word) {
      std::memcpy(word, &copy.stack[offset], sizeof *word);
      return true;
    }
    // Beyond large arrays on the stack. Frames that far out seldom change.
    const iovec into{word, sizeof *word};
    const iovec from{reinterpret_cast<void*>(address), sizeof *word};
    return process_vm_readv(copy.id.process, &into, 1, &from, 1, 0) == sizeof *word;
  }

  static bool set_registers(Dwfl_Thread* thread, void* owner) {
    const ThreadCopy& copy = *static_cast<Unwinder*>(owner)->copy_;
    for (std::size_t number = 0; number < copy.registers.size(); ++number) {
      const Dwarf_Word value = copy.registers[number].value_or(0);
      if (copy.registers[number]) dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
    }
    dwfl_thread_state_register_pc(thread, copy.pc);
    return true;
  }

  static int add_frame(Dwfl_Frame* frame, void* owner) {
    Unwinder& self = *static_cast<Unwinder*>(owner);
    Dwarf_Addr address = 0;
    bool interrupted = false;
    if (!dwfl_frame_pc(frame, &address, &interrupted)) return DWARF_CB_ABORT;
    if (!interrupted) --address;  // a return address may already be in the next function
    Dwfl_Module* module = dwfl_addrmodule(self.session_, address);
    if (module == nullptr) return DWARF_CB_ABORT;

    const auto [entry, added] = self.cache_.functions.try_emplace(place_in(module, address));
    if (added) {
      GElf_Sym symbol{};
      GElf_Off offset = 0;
      const char* name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
      if (offset < symbol.st_size) entry->second = function_name(name);
    }
    self.stack_.frames.push_back({entry->second, entry->first.first});
    self.stack_.addresses.push_back(address);
    Registers& registers = self.stack_.registers.emplace_back();
    for (unsigned number = 0; number < registers.size(); ++number) {
      if (Dwarf_Word value = 0; dwfl_frame_reg(frame, number, &value) == 0) registers[number] = value;
    }
    return self.stack_.frames.size() < kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  }

  static constexpr Dwfl_Callbacks kFiles{find_elf,
                                         [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                                            const char*, GElf_Word, char**) { return -1; },
                                         nullptr, nullptr};
  static constexpr Dwfl_Thread_Callbacks kThreads{
      [](Dwfl*, void*, void**) { return pid_t{0}; },
      [](Dwfl*, pid_t, void* owner, void** argument) { return (*argument = owner) != nullptr; },
      read_word,
      set_registers,
      nullptr,
      nullptr};
};

Unwinder::Unwinder(pid_t pid, SymbolCache& cache)
    : pid_(pid), cache_(cache), session_(dwfl_begin(&Callbacks::kFiles)) {
  dwfl_linux_proc_report(session_, pid);
  dwfl_report_end(session_, nullptr, nullptr);
  const auto adopt = [](Dwfl_Module*, void** owner, const char*, Dwarf_Addr, void* self) {
    *owner = self;
    return static_cast<int>(DWARF_CB_OK);
  };
  dwfl_getmodules(session_, adopt, this, 0);
  dwfl_attach_state(session_, nullptr, pid, &Callbacks::kThreads, this);  // if it fails, stacks are empty
}

Unwinder::~Unwinder() { dwfl_end(session_); }

Stack Unwinder::unwind(const ThreadCopy& copy) {
  copy_ = &copy;
  dwfl_getthread_frames(session_, copy.id.thread, Callbacks::add_frame, this);
  return std::exchange(stack_, {});
}

std::string Unwinder::describe(const Stack& stack, std::size_t frame) {
  if (frame >= stack.frames.size()) return {};
  const std::uint64_t address = stack.addresses[frame];
  Dwfl_Module* module = dwfl_addrmodule(session_, address);
  const auto [entry, added] = cache_.lines.try_emplace(place_in(module, address));
  if (!added) return entry->second;

  int line = 0;
  Dwfl_Line* source = dwfl_module_getsrc(module, address);
  const char* file =
      source != nullptr ? dwfl_lineinfo(source, nullptr, &line, nullptr, nullptr, nullptr) : nullptr;
  const std::string place = file != nullptr
                                ? fmt::format("{}:{}", base_name(file), line)
                                : fmt::format("{}+{:#x}", base_name(entry->first.first), entry->first.second);
  const std::string& function = stack.frames[frame].function;
  return entry->second = function.empty() ? place : fmt::format("{} ({})", function, place);
}

}  // namespace fabscope::capture
