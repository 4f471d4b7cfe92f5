#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

inline constexpr auto kBackendNames =
    std::to_array<ValueName>({{0, "cuda"}, {1, "metal"}, {2, "wasm"}, {3, "native"}});
inline constexpr auto kBeatFlagNames = std::to_array<ValueName>({{0x1, "LEADER"}});
inline constexpr auto kLeaderNames = std::to_array<ValueName>({{kNone, "NONE"}});
inline constexpr auto kMaskNames = std::to_array<ValueName>(
    {{0x1, "0"}, {0x2, "1"}, {0x4, "2"}, {0x8, "3"}, {0x10, "4"}, {0x20, "5"}, {0x40, "6"}, {0x80, "7"}});
inline constexpr auto kStatusNames =
    std::to_array<ValueName>({{0, "NONE"}, {1, "SYNC"}, {2, "PENDING"}, {3, "FAILED"}});
inline constexpr auto kGroupStateNames =
    std::to_array<ValueName>({{0, "NONE"}, {1, "PAUSED"}, {2, "HELLO"}, {3, "RUNNING"}});
inline constexpr auto kPlaceOpNames = std::to_array<ValueName>(
    {{0, "REQ"}, {1, "RESULT"}, {2, "PAUSE"}, {3, "PAUSED"}, {4, "SET"}, {5, "DONE"}, {6, "FAIL"}});
inline constexpr auto kPlaceModeNames = std::to_array<ValueName>({{0, "LOCAL"}, {1, "PIN"}, {2, "SPLIT"}});
inline constexpr auto kLoadFlagNames = std::to_array<ValueName>({{0x1, "GPU"},
                                                                 {0x2, "PSI"},
                                                                 {0x4, "CLASSES"},
                                                                 {0x8, "GPU_EXT"},
                                                                 {0x10, "THERMAL"},
                                                                 {0x20, "TEMP"},
                                                                 {0x40, "MEM_LEVEL"}});
inline constexpr auto kJobStateNames =
    std::to_array<ValueName>({{1, "DELTA"}, {2, "PART"}, {3, "SNAP_END"}, {4, "REPLACE_END"}, {5, "COMMIT"}});
inline constexpr auto kJobHaveNames =
    std::to_array<ValueName>({{1, "COMMITTED"}, {2, "DELTA"}, {3, "REPLACE"}, {4, "END"}});
inline constexpr auto kItemStatusNames = std::to_array<ValueName>({{0, "OK"}, {1, "FAIL"}, {2, "RETURNED"}});
inline constexpr auto kJobOpNames = std::to_array<ValueName>({{1, "SUBMIT"},
                                                              {2, "CANCEL"},
                                                              {3, "DONE"},
                                                              {4, "DONE_RUN"},
                                                              {5, "FAIL"},
                                                              {6, "FAILS"},
                                                              {7, "DUPES"},
                                                              {8, "FINISH"},
                                                              {9, "FORGET"},
                                                              {10, "FOLD"},
                                                              {11, "TONE"}});
inline constexpr auto kFinishNames =
    std::to_array<ValueName>({{1, "done"}, {2, "cancelled"}, {3, "deadline"}});
inline constexpr auto kToneNames = std::to_array<ValueName>({{0, "aces"}, {1, "reinhard"}});

struct Fields : Catalog<Field> {
  using enum FieldType;

  // Shared by several frames.
  const Field& type = add({"type", u8, "Type", "Frame type", kTypeNames});
  const Field& length = add({"length", u32, "Length", "Bytes of the text, payload or body that follows"});
  const Field& id = add({"id", u32, "Id", "Pairs a request with its reply"});
  const Field& ok = add({"ok", boolean, "OK", "Whether it worked"});
  const Field& system = add({"system", u32, "System", "A member's id, from 0"});
  const Field& term =
      add({"term", u64, "Term", "The sender's term; in a pre-vote, the term that it would ask for"});
  const Field& program = add({"program", text, "Program", "A program's name"});
  const Field& hash = add({"hash", hex64, "Image hash", "Identifies a program's code"});
  const Field& reason =
      add({"reason", text, "Reason", "Why it failed or was refused; in a BEAT, how reconciling went"});
  const Field& dir = add({"dir", text, "Directory", "Where the program was loaded from"});
  const Field& data = add({"data", bytes, "Data", "Opaque payload"});

  // JOIN
  const Field& version = add({"version", u32, "Link version", "Both ends must have the same"});
  const Field& systems = add({"systems", u32, "Systems", "The fleet's size, as the sender is configured"});
  const Field& cc = add({"cc", u32, "Compute capability", "CUDA major * 10 + minor"});
  const Field& sms = add({"sms", u32, "Multiprocessors", "Those in use; cores on other backends"});
  const Field& sms_total = add({"sms_total", u32, "Multiprocessors present", "Those in use or not"});
  const Field& blocks_per_sm =
      add({"blocks_per_sm", u32, "Blocks per multiprocessor", "How many blocks each runs"});
  const Field& backend = add({"backend", u8, "Backend", "What the member runs programs on", kBackendNames});
  const Field& metal_family =
      add({"metal_family", u8, "Metal family", "The GPU family, with the metal backend"});
  const Field& gpu = add({"gpu", text, "GPU", "The device's name"});
  const Field& arch = add({"arch", text, "Architecture", "The CPU's architecture"});
  const Field& host = add({"host", text, "Host", "The member's host name"});
  const Field& max_threads =
      add({"max_threads", u32, "Most threads", "The GPU's limit for a block; 0 with no GPU"});
  const Field& max_shared =
      add({"max_shared", u32, "Most shared memory", "The GPU's limit in bytes; 0 with no GPU"});

  // BEAT, votes and commits
  const Field& beat_flags = add({"beat_flags", flags, "Flags", "LEADER: the sender leads", kBeatFlagNames});
  const Field& leader = add({"leader", u32, "Leader", "Whom the sender takes for the leader", kLeaderNames});
  const Field& commit_term =
      add({"commit_term", u64, "Committed term", "The term of the sender's committed document"});
  const Field& commit_version =
      add({"commit_version", u64, "Committed version", "The version of the sender's committed document"});
  const Field& accepted_term =
      add({"accepted_term", u64, "Accepted term", "The term of the last document that the sender stored"});
  const Field& accepted_version = add({"accepted_version", u64, "Accepted version",
                                       "The version of the last document that the sender stored"});
  const Field& applied =
      add({"applied", u64, "Applied version", "Of the last finished reconcile pass, even a failed one"});
  const Field& status = add({"status", u32, "Status", "Of reconciling the committed document", kStatusNames});
  const Field& up =
      add({"up", flags, "Up mask", "The members that the sender hears, itself included", kMaskNames});
  const Field& group_epoch =
      add({"group_epoch", u32, "Group epoch", "Of the sender's current HELLO; 0 if it has none"});
  const Field& group_state =
      add({"group_state", u32, "Group state", "The sender's part in the lockstep group", kGroupStateNames});
  const Field& moves = add({"moves", u32, "Outcomes", "How many outcomes follow"});
  const Field& outcome = add({"outcome", group, "Outcome", "How loading or migrating a program went"});
  const Field& gap_us = add({"gap_us", u32, "Downtime", "Of a migration, in microseconds"});
  const Field& pre = add({"pre", boolean, "Pre-vote", "A trial that changes no term"});
  const Field& granted = add({"granted", boolean, "Granted", "The voter's answer"});
  const Field& doc_term =
      add({"doc_term", u64, "Document term", "The term in which the document was proposed"});
  const Field& doc_version = add({"doc_version", u64, "Document version", "Counts documents across terms"});

  // The state document
  const Field& program_entry =
      add({"program_entry", group, "Program", "A program that the fleet is to have"});
  const Field& run = add({"run", boolean, "Running", "Whether the program is started"});
  const Field& resets = add({"resets", u64, "Resets", "How often the program was reset"});
  const Field& lockstep = add({"lockstep", boolean, "Lockstep", "Whether the program runs in a group"});
  const Field& backends =
      add({"backends", text, "Backends", "Those that the program has code for, or runs on"});
  const Field& previous_dir =
      add({"previous_dir", text, "Previous directory", "For a rollback; - if there is none"});
  const Field& previous_hash =
      add({"previous_hash", hex64, "Previous hash", "For a rollback; 0 if there is none"});
  const Field& at = add({"at", text, "At", "The members that run it; * for all"});
  const Field& move = add({"move", text, "Move", "A>B@V while it moves from A to B since version V"});
  const Field& pin = add({"pin", text, "Pin", "The members that it is pinned to; * if it is not"});
  const Field& why = add({"why", text, "Why", "The scheduler's reason for the placement"});
  const Field& needs = add({"needs", group, "Needs", "What the program asks of the scheduler"});
  const Field& need_backends = add({"need_backends", text, "Backends", "Those that it can run on"});
  const Field& need_arch = add({"need_arch", text, "Architecture", "The CPUs that it can run on"});
  const Field& need_min_mb = add({"need_min_mb", text, "Least memory", "Of a member, in MB"});
  const Field& prefer = add({"prefer", text, "Prefer", "Backends, hosts, systems or architectures"});
  const Field& avoid = add({"avoid", text, "Avoid", "Backends, hosts, systems or architectures"});
  const Field& replicas = add({"replicas", text, "Replicas", "A number, or all"});
  const Field& spread = add({"spread", text, "Spread", "spread or pack"});
  const Field& colocate = add({"colocate", text, "Colocate with", "Programs to share a member with"});
  const Field& feeds = add({"feeds", text, "Feeds", "Programs that it feeds"});
  const Field& need_group = add({"need_group", text, "Group", "The group that it belongs to"});
  const Field& group_size = add({"group_size", text, "Group size", "Members wanted in its group"});
  const Field& group_members =
      add({"group_members", text, "Group members", "Backends, hosts, systems or architectures"});
  const Field& need_priority = add({"need_priority", text, "Priority", "Signed"});
  const Field& need_cpu = add({"need_cpu", text, "CPU", "Expected use"});
  const Field& need_mb = add({"need_mb", text, "Memory", "Expected use, in MB"});
  const Field& migration = add({"migration", text, "Migration", "state, restart or never"});
  const Field& need_lockstep = add({"need_lockstep", text, "Lockstep", "Whether it needs a group"});
  const Field& view_bytes = add({"view_bytes", text, "View bytes", "Memory that a migration copies"});
  const Field& warps = add({"warps", text, "Warps", "1 to 32"});
  const Field& shared_bytes = add({"shared_bytes", text, "Shared bytes", "Shared GPU memory"});
  const Field& group_entry = add({"group_entry", group, "Group", "A lockstep group"});
  const Field& group_op =
      add({"group_op", text, "Operation", "What the cycle is for: none, upgrade, rollback or a task"});
  const Field& wanted_state = add({"wanted_state", text, "State", "running or paused"});
  const Field& on_loss = add({"on_loss", text, "On loss", "pause or reform"});
  const Field& auto_ms =
      add({"auto_ms", u64, "Reform after", "Milliseconds until the survivors go on alone; 0 for never"});
  const Field& place_entry = add({"place_entry", group, "Place", "A placement that was asked for"});
  const Field& placement = add({"placement", text, "Placement", "The request's words, joined by commas"});
  const Field& sched_paused = add({"sched_paused", boolean, "Scheduler paused", "No program is moved"});
  const Field& autoreform = add({"autoreform", boolean, "Auto-reform", "The scheduler reforms groups"});
  const Field& cordon = add({"cordon", text, "Cordon", "Members that get no new programs"});

  // Lockstep
  const Field& group_name = add({"group_name", text, "Group", "The lockstep group's name"});
  const Field& epoch = add({"epoch", u32, "Epoch", "Rises when the group is reset or reformed"});
  const Field& cycle = add({"cycle", u32, "Cycle", "Rises with an upgrade, rollback or task"});
  const Field& members = add({"members", flags, "Members", "The systems that take part", kMaskNames});
  const Field& order = add({"order", text, "Order", "The systems by rank"});
  const Field& counter = add({"counter", u64, "Round", "Rounds that the sender has reached"});
  const Field& slot = add({"slot", group, "Slot", "Program data; round n is in slot n mod 2"});
  const Field& loss_sum = add({"loss_sum", real, "Loss sum", "A slot's first value, by convention"});
  const Field& gradient = add({"gradient", real, "Gradient", "A slot's next four values, by convention"});

  // PLACE and FRAME
  const Field& place_op = add({"place_op", u32, "Step", "Of a placement change", kPlaceOpNames});
  const Field& place_mode =
      add({"place_mode", u32, "Mode", "The old one in PAUSE, PAUSED and FAIL; the new one in SET and DONE",
           kPlaceModeNames});
  const Field& assign = add({"assign", text, "Assignment", "The system of each part"});
  const Field& aux =
      add({"aux", u32, "Aux", "In PAUSED, mean nanoseconds a part; in SET, the members and the keeper"});
  const Field& keeper = add({"keeper", u32, "Keeper", "The system whose state is kept"});
  const Field& state_length = add({"state_length", u32, "State length", "Bytes of state"});
  const Field& state = add({"state", bytes, "State", "The program's opaque state"});
  const Field& frame_number = add({"frame_number", u32, "Frame number", "Counts rendered frames"});
  const Field& parts = add({"parts", hex32, "Parts", "Bit b: part b is included"});

  // LOADREP and PERF
  const Field& share = add({"share", real, "GPU share", "Fraction of GPU time obtained over 1 s"});
  const Field& share10 = add({"share10", real, "GPU share, 10 s", "Fraction of GPU time obtained over 10 s"});
  const Field& max_gap_us =
      add({"max_gap_us", real, "Longest GPU stall", "In the last second, in microseconds"});
  const Field& cpu = add({"cpu", real, "CPU", "Busy fraction"});
  const Field& cpu_big = add({"cpu_big", real, "CPU, big cores", "Busy fraction"});
  const Field& cpu_little = add({"cpu_little", real, "CPU, little cores", "Busy fraction"});
  const Field& psi_cpu = add({"psi_cpu", real, "CPU pressure", "Stalled fraction"});
  const Field& psi_mem = add({"psi_mem", real, "Memory pressure", "Stalled fraction"});
  const Field& meshd_cpu = add({"meshd_cpu", real, "Daemon CPU", "CPU seconds a second"});
  const Field& mem_avail_mb = add({"mem_avail_mb", u32, "Memory available", "In MB"});
  const Field& mem_total_mb = add({"mem_total_mb", u32, "Memory", "In MB"});
  const Field& disk_free_mb = add({"disk_free_mb", u32, "Disk free", "In MB"});
  const Field& cpus_big = add({"cpus_big", u16, "Big cores", "How many there are"});
  const Field& cpus_little = add({"cpus_little", u16, "Little cores", "How many there are"});
  const Field& load_flags =
      add({"load_flags", flags, "Measured", "A clear flag means not measured, not zero", kLoadFlagNames});
  const Field& clock_us = add({"clock_us", u64, "Clock", "A member's monotonic clock, in microseconds"});
  const Field& cpus = add({"cpus", u64, "Cores", "How many there are"});
  const Field& ram_mb = add({"ram_mb", u64, "RAM", "In MB"});
  const Field& disk_mb = add({"disk_mb", u64, "Disk", "In MB"});
  const Field& heap_kb = add({"heap_kb", u64, "Heap", "In kB"});
  const Field& slots_free = add({"slots_free", u64, "Free slots", "For more programs"});
  const Field& program_load = add({"program_load", group, "Program", "What one program uses"});
  const Field& task_us = add({"task_us", real, "Task time", "In microseconds"});
  const Field& tasks_per_second = add({"tasks_per_second", real, "Task rate", "Tasks a second"});
  const Field& rss_mb = add({"rss_mb", real, "Resident memory", "In MB"});
  const Field& peer_rtt =
      add({"peer_rtt", group, "Round trip", "To another member, as the sender measured it"});
  const Field& rtt_us = add({"rtt_us", real, "Round trip", "In microseconds"});
  const Field& echo = add({"echo", group, "Echo", "Gives back a member's latest clock"});
  const Field& held_us = add({"held_us", u64, "Held", "How long ago that clock arrived, in microseconds"});
  const Field& program_failure = add({"program_failure", group, "Failure", "A program that did not load"});
  const Field& unsupported =
      add({"unsupported", boolean, "Unsupported", "The member cannot run it, which is no fault"});

  // Requests
  const Field& command = add({"command", text, "Command", "One control line, forwarded to the leader"});
  const Field& reply = add({"reply", text, "Reply", "The leader's answer"});
  const Field& dir_length = add({"dir_length", u32, "Directory length", "In bytes"});
  const Field& manifest_length = add({"manifest_length", u32, "Manifest length", "In bytes"});
  const Field& manifest = add({"manifest", text, "Manifest", "Describes the program"});
  const Field& code = add({"code", bytes, "Code", "The program's image"});
  const Field& view_abi = add({"view_abi", u32, "View ABI", "The layout of the program's memory"});
  const Field& total = add({"total", u32, "Total", "Bytes of the whole view"});
  const Field& offset = add({"offset", u32, "Offset", "Of this chunk in the view"});

  // Jobs and blobs
  const Field& lid =
      add({"lid", hex64, "Leadership", "term << 40, plus a count of leaderships within the term"});
  const Field& state_kind =
      add({"state_kind", u32, "Kind", "What this part of the job table is", kJobStateNames});
  const Field& have_kind =
      add({"have_kind", u32, "Kind", "What this part of a member's job table is", kJobHaveNames});
  const Field& entry = add({"entry", u64, "Entry", "A number in the job table's log"});
  const Field& committed_entry =
      add({"committed_entry", u64, "Committed entry", "The highest that a majority has"});
  const Field& seq = add({"seq", u32, "Part", "Counts the parts of a table, or a job's tone changes"});
  const Field& gap = add({"gap", boolean, "Gap", "Something is missing: send the table"});
  const Field& source_lid = add({"source_lid", hex64, "Source leadership", "Of the entry named"});
  const Field& count = add({"count", u32, "Count", "Items in the list that follows"});
  const Field& job = add({"job", text, "Job", "Its id, as term.number"});
  const Field& lease = add({"lease", hex64, "Lease", "Items handed to one member"});
  const Field& cut = add({"cut", u64, "Cut", "Give up the items from this one on; 0 for all"});
  const Field& executor = add({"executor", group, "Executor", "A program that can take items"});
  const Field& exec = add({"exec", u32, "Backend", "What it runs on", kBackendNames});
  const Field& capacity = add({"capacity", u32, "Capacity", "Items that it can have in flight"});
  const Field& held = add({"held", group, "Held lease", "Items that are not yet reported"});
  const Field& setup = add({"setup", group, "Set-up task", "Runs before the items"});
  const Field& task_op = add({"task_op", u32, "Task", "The program's operation"});
  const Field& task_arg = add({"task_arg", u32, "Argument", "Of the task"});
  const Field& range = add({"range", group, "Range", "Of items"});
  const Field& start = add({"start", u64, "Start", "The first item"});
  const Field& end = add({"end", u64, "End", "The first item after it; all ones for no end"});
  const Field& item_result = add({"item_result", group, "Result", "Of one item"});
  const Field& item = add({"item", u64, "Item", "Its number in the job"});
  const Field& item_status = add({"item_status", u32, "Status", "Of the item", kItemStatusNames});
  const Field& result = add({"result", u32, "Result", "The task's return value"});
  const Field& output = add({"output", bytes, "Output", "Of the item"});
  const Field& op = add({"op", group, "Op", "One change to the job table"});
  const Field& op_kind = add({"op_kind", u8, "Kind", "Of the change", kJobOpNames});
  const Field& tries = add({"tries", u32, "Tries", "Failures so far"});
  const Field& duplicates = add({"duplicates", u64, "Duplicates", "Results that came twice"});
  const Field& finished_ms = add({"finished_ms", u64, "Finished", "Unix time in milliseconds"});
  const Field& finish_state = add({"finish_state", u32, "End", "How the job ended", kFinishNames});
  const Field& tally = add({"tally", group, "Tally", "One member's part of the folded items"});
  const Field& items_done = add({"items_done", u64, "Items", "How many it did"});
  const Field& tone = add({"tone", u32, "Tone", "The tone mapping", kToneNames});
  const Field& item_ranges = add({"item_ranges", text, "Items", "Ranges a-b, without b"});
  const Field& priority = add({"priority", i64, "Priority", "Of the job"});
  const Field& attempts = add({"attempts", u64, "Attempts", "For each item"});
  const Field& deadline_ms = add({"deadline_ms", u64, "Deadline", "Unix time in milliseconds; 0 for none"});
  const Field& job_mode = add({"job_mode", text, "Mode", "Which results are kept: collect, nonzero or none"});
  const Field& setup_tasks = add({"setup_tasks", text, "Set-up", "Tasks as OP:ARG"});
  const Field& submitted_ms = add({"submitted_ms", u64, "Submitted", "Unix time in milliseconds"});
  const Field& job_members =
      add({"job_members", text, "Members", "A mask of those that may run it; 0x0 for any"});
  const Field& has_blob = add({"has_blob", boolean, "Blob", "Whether a blob reference follows"});
  const Field& sha256 = add({"sha256", bytes, "SHA-256", "Of the blob"});
  const Field& blob_length = add({"blob_length", u32, "Blob length", "In bytes"});
  const Field& holders = add({"holders", flags, "Holders", "The members that have the blob", kMaskNames});
  const Field& found = add({"found", boolean, "Found", "Whether the blob follows"});

  // Tracked.
  const Field& sender = add({"sender", u32, "Sender", "The system that sent it, where the capture tells"});
  const Field& receiver =
      add({"receiver", u32, "Receiver", "The system that it was sent to, where the capture tells"});
  const Field& beat_gap = add({"beat_gap", duration, "Since the last beat", "In this direction"});
  const Field& request =
      add({"request", packet, "Request", "The frame that this one answers", {}, Role::link_request});
  const Field& round_trip = add(
      {"round_trip", duration, "Round trip", "Of a request that is answered at once", {}, Role::round_trip});
  const Field& latency = add({"latency",
                              duration,
                              "Latency",
                              "From the request to this reply, or from a proposal to its COMMIT",
                              {},
                              Role::latency});
  const Field& commits_behind = add({"commits_behind", u64, "Versions behind",
                                     "By how many the sender's committed document trails the newest"});
  const Field& rounds_ahead = add({"rounds_ahead", u64, "Rounds ahead", "Of the group's slowest member"});
};
extern const Fields field;

}  // namespace fabscope::mesh
