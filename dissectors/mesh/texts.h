// The link's three text formats: the state document, PERF and a job's specification.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dissectors/core/model/cursor.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

/// A text and where it lies in its frame.
struct TextRun {
  std::string_view text;
  bool whole = true;  ///< otherwise its last line is not judged
  std::size_t offset = 0;
  FieldTree* tree = nullptr;
};
TextRun read_text(Cursor& in, std::size_t length);

/// What tracking needs of a state document.
struct Document {
  struct Move {
    std::string program;
    std::uint32_t from = kNone;
    std::uint32_t to = kNone;
    std::uint64_t since = 0;
  };
  struct Group {
    std::string name;
    std::string program;
    std::uint32_t epoch = 0;
    std::uint32_t cycle = 0;
    Mask members = 0;
    bool paused = false;
    bool runs = false;  ///< its program is started
  };

  std::map<std::string, Mask> placed;  ///< by program
  std::vector<Move> moves;
  std::vector<Group> groups;
};

// Each says whether the text is valid.
bool parse_document(const TextRun& text, DocumentId& id, Document* content = nullptr);
/// `echoed` gains the systems of the `echo` lines.
bool parse_perf(const TextRun& text, Mask& echoed);
bool parse_job_spec(const TextRun& text);

constexpr std::uint64_t term_of_leadership(std::uint64_t lid) { return lid >> 40; }

/// "1.4": term, then version.
std::string document_text(DocumentId id);
/// "1.2": term, then the job's number.
std::string job_text(std::uint64_t job);
/// The first 12 hex digits of its hash.
std::string blob_text(Bytes hash);
/// The start of a text from a frame, escaped and in quotes.
std::string quotation(std::string_view text);
/// "0,2", or "-".
std::string mask_text(Mask mask);
/// "0,0,1,2", up to the first unused byte, or "-".
std::string systems_text(Bytes systems);

}  // namespace fabscope::mesh
