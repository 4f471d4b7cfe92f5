#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "probe/base/socket.h"

namespace fabscope::probe {

constexpr std::uint16_t kControlPort = 47600;

/// One line between two fabprobes: `verb key=value ...`, with awkward bytes as %XX.
class Note {
 public:
  explicit Note(std::string_view verb) : verb_(verb) {}
  static Note parse(std::string_view line);
  std::string line() const;

  Note& set(std::string_view key, std::string_view value);
  Note& set(std::string_view key, std::uint64_t value) { return set(key, std::to_string(value)); }

  const std::string& verb() const { return verb_; }
  const std::string& text(std::string_view key) const;
  /// Fails if it is missing or outside the range: a note is input from the network.
  std::uint64_t number(std::string_view key, std::uint64_t least = 0, std::uint64_t most = UINT64_MAX) const;
  const auto& fields() const { return fields_; }

 private:
  std::string verb_;
  std::map<std::string, std::string, std::less<>> fields_;
};

/// The TCP connection over which a client sets up a run with `fabprobe serve`. The server speaks first, so a
/// client that reaches any other program sends it nothing: neither traffic nor faults.
class Control {
 public:
  static Control dial(const Address& server, std::string_view local, Duration patience);
  static Control greet(Socket accepted, Duration patience);

  void send(const Note& note);
  /// Empty if none has come by then. Fails if the peer has gone, or reports a failure of its own.
  std::optional<Note> receive(Instant deadline);
  /// Fails unless the next note comes in time and has this verb.
  Note expect(std::string_view verb);
  /// Tells the peer why the run ends, if it still listens.
  void report_failure(std::string_view reason);

  int descriptor() const { return socket_.descriptor(); }
  const Address& local() const { return local_; }
  const Address& remote() const { return remote_; }

 private:
  Control(Socket socket, Duration patience);

  Socket socket_;
  Address local_;
  Address remote_;
  Duration patience_;
  Buffer unread_;
};

}  // namespace fabscope::probe
