#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/mesh/protocol.h"

namespace fabscope::mesh {

struct Findings : FindingCatalog<protocol> {
  using enum Severity;

  // Making a link.
  const FindingKind& version_mismatch =
      add({"mesh.version_mismatch", error, "Link versions differ",
           "The two JOINs name different link versions. There is no negotiation: both ends close, and the "
           "lower id dials again every second.",
           "Run one build on every member."},
          {.blame = Blame::both, .weight = Weight::explanation});
  const FindingKind& size_mismatch =
      add({"mesh.size_mismatch", error, "Fleet sizes differ",
           "The two JOINs name different numbers of systems, so both ends close the link.",
           "Give `systems` the same value in every member's cluster file, and restart those that changed."},
          {.blame = Blame::both, .weight = Weight::explanation});
  const FindingKind& wrong_system =
      add({"mesh.wrong_system", error, "Not the system that was expected",
           "A dialer keeps closing after a sound JOIN, so it reached another system than it meant to; or two "
           "members claim one id, or a higher id dials a lower.",
           "Check the K.peer addresses in the dialer's cluster file, and each member's --system."},
          {.blame = Blame::both, .weight = Weight::explanation});
  const FindingKind& dial_failing =
      add({"mesh.dial_failing", error, "Member cannot be reached",
           "Attempts to connect to a member keep being refused or go unanswered.",
           "If refused, start the daemon or correct the port. If unanswered, check the host and the filters "
           "on the path."},
          {.blame = Blame::path});
  const FindingKind& join_unanswered =
      add({"mesh.join_unanswered", error, "JOIN unanswered",
           "TCP connected and took one JOIN, but no JOIN came back.",
           "Look at the process behind that port: it is stopped or stuck, or is another service."});

  // Keeping it.
  const FindingKind& suspect_peer =
      add({"mesh.suspect_peer", warning, "Member fell silent for a while",
           "No whole frame came from a member for over a third of dead_ms, while the capture saw other "
           "traffic. Behind one large frame it is only a note.",
           "Watch that member's load and the loss on its path. At dead_ms its peers drop it."},
          {.blame = Blame::path, .weight = Weight::consequence});
  const FindingKind& silent_peer =
      add({"mesh.silent_peer", error, "Member is silent",
           "No new bytes came from a member for dead_ms, or until its peer gave up on it.",
           "If its TCP still acknowledges, the process is stopped or swapping: ps shows which. If not, the "
           "host or the path is down: ping it from a third host."},
          {.blame = Blame::path});
  const FindingKind& link_closed =
      add({"mesh.link_closed", warning, "Working link closed",
           "A working link got FIN or RST with no silence before: an exit, a crash, a restart or a bad "
           "frame. It is only a note if nothing of the fleet is seen to go on.",
           "Read the log of the member that closed it."},
          {.blame = Blame::sender});
  const FindingKind& link_flapping = add({"mesh.link_flapping", warning, "Link replaced again and again",
                                          "A pair completes JOIN many times a second, each link replacing "
                                          "the last. It is a race in the dialer after a stall.",
                                          "If it lasts, restart the member with the lower id."},
                                         {.blame = Blame::sender});
  const FindingKind& one_way_loss =
      add({"mesh.one_way_loss", error, "Packets lost in one direction",
           "A member resends segments that are never acknowledged, while its peer's still reach it. Up masks "
           "hardly show this.",
           "Check the filters and routes towards the member that does not acknowledge."},
          {.blame = Blame::path, .weight = Weight::explanation});
  const FindingKind& malformed_frame = add({"mesh.malformed_frame", error, "Malformed frame",
                                            "A frame breaks the format. Its receiver closes the link; where "
                                            "it only drops the frame, this is a warning.",
                                            "Find the sender: a foreign client, another build or corruption. "
                                            "If the link carries on past an error, suspect the capture."},
                                           {.blame = Blame::sender});

  // Who hears whom.
  const FindingKind& partial_mesh =
      add({"mesh.partial_mesh", warning, "One path is down",
           "Two members lack each other in their up masks while a third hears both.",
           "Repair the path between them. A member that is cut from the leader gets no documents."},
          {.blame = Blame::path, .weight = Weight::explanation});
  const FindingKind& up_mask_asymmetric =
      add({"mesh.up_mask_asymmetric", warning, "Heard in one direction only",
           "One member lists another as up, but is not listed by it: its beats arrive too rarely.",
           "Compare ping_ms and dead_ms on the two, and see whether the unlisted one has stopped beating."},
          {.blame = Blame::sender, .weight = Weight::consequence});
  const FindingKind& timer_mismatch = add({"mesh.timer_mismatch", warning, "Beat intervals differ",
                                           "One member beats at least twice as slowly as another.",
                                           "Give every member the same ping_ms and dead_ms."});
  const FindingKind& beats_stopped =
      add({"mesh.beats_stopped", error, "Member stopped beating",
           "Load reports go on, which keeps the link open, but no BEAT came for dead_ms. The others drop the "
           "member from their up masks.",
           "Its fleet thread is stuck, often on disk: check the disk, and take a backtrace of the daemon."});

  // The election.
  const FindingKind& leader_change =
      add({"mesh.leader_change", note, "New leader", "Another member leads, in a higher term.",
           "One change is only an event. Find out why the old leader was lost."},
          {.blame = Blame::sender, .weight = Weight::effect});
  const FindingKind& election_churn =
      add({"mesh.election_churn", warning, "Elections keep coming", "Several terms began in a short time.",
           "Cure the crashes or stalls of the leaders, or raise dead_ms."},
          {.weight = Weight::explanation});
  const FindingKind& prevotes_refused = add({"mesh.prevotes_refused", warning, "Pre-votes keep being refused",
                                             "A member keeps asking for an election that the others refuse: "
                                             "it cannot hear the leader, or holds an old document.",
                                             "Repair its link to the leader."},
                                            {.weight = Weight::consequence});
  const FindingKind& no_leader =
      add({"mesh.no_leader", error, "No leader",
           "Every member in view has been without a leader for longer than an election takes, or so many "
           "have exited or stopped that no majority is left. Nothing can be committed.",
           "Bring back a majority of the configured members."},
          {.weight = Weight::explanation});
  const FindingKind& two_leaders =
      add({"mesh.two_leaders", error, "Two leaders in one term",
           "Two members led in one term, or a member voted for two. A voter lost its state, or an id is used "
           "twice.",
           "Stop making changes, and give every member --fleet-state and an id of its own."},
          {.weight = Weight::critical});
  const FindingKind& state_lost = add(
      {"mesh.state_lost", error, "Member lost its state",
       "On a new connection, a member's term or committed document is older than what it announced before.",
       "Start every member with --fleet-state: one that forgets its vote can elect a second leader."},
      {.weight = Weight::explanation});

  // Documents.
  const FindingKind& document_conflict =
      add({"mesh.document_conflict", error, "Documents conflict",
           "Two different texts have one document id, or a follower stays committed beyond its leader.",
           "Decide which document is right and commit it again. Give every member --fleet-state."},
          {.blame = Blame::both});
  const FindingKind& commit_without_majority =
      add({"mesh.commit_without_majority", error, "Commit without a majority",
           "A leader committed before a majority can have acknowledged, even counting every member whose "
           "link is not fully captured.",
           "Keep the capture and report it: the leader is defective or a foreign implementation."},
          {.weight = Weight::critical});
  const FindingKind& proposal_uncommitted = add(
      {"mesh.proposal_uncommitted", error, "Change not committed",
       "A proposed document was not committed within dead_ms, after which the leader abandons it.",
       "See with the `fleet` command whether a majority is up. A later leader may still apply the change."},
      {.weight = Weight::consequence});
  const FindingKind& lagging_commit =
      add({"mesh.lagging_commit", warning, "Member behind on commits",
           "A member's committed document stays older than the fleet's. Only the leader passes documents on.",
           "Repair its link to the leader."},
          {.blame = Blame::path, .weight = Weight::consequence});
  const FindingKind& lagging_applied =
      add({"mesh.lagging_applied", warning, "Member slow to apply",
           "A member has committed a document, but is still reconciling it.",
           "Read its reason and its log: a load or fetch is slow, or the reconciler hangs."});
  const FindingKind& reconcile_failed =
      add({"mesh.reconcile_failed", error, "Member failed to apply",
           "A member reports that it could not reconcile the committed document. It tries again every 30 s.",
           "Cure the reason given, or `rollback` or `unload` the program."});
  const FindingKind& move_failed =
      add({"mesh.move_failed", warning, "Move failed",
           "A program did not start on the member that it was moved to, and is put back.",
           "Read the target's reason: the view was refused, or the load failed."});

  // Lockstep groups.
  const FindingKind& hello_mismatch = add(
      {"mesh.hello_mismatch", error, "Group cannot start",
       "Members of a lockstep group keep sending HELLO, because the HELLOs differ or one is missing. A "
       "mismatch is never answered.",
       "See the `groups` command. Bring the odd member to the same document, or use `group NAME reform`."});
  const FindingKind& group_paused =
      add({"mesh.group_paused", warning, "Group paused", "A lockstep group lost a member and waits for it.",
           "Bring the member back, or go on without it with `group NAME reform`."},
          {.weight = Weight::consequence});
  const FindingKind& round_stall =
      add({"mesh.round_stall", error, "Rounds stand still",
           "All members of a lockstep group are running, but no round counter moves. The lowest holds up the "
           "rest.",
           "Look at that member's GPU. If a round may take this long, raise mesh.round_stall_ms; if it is "
           "stuck, `reset` the program."});

  // Requests.
  const FindingKind& placement_failed =
      add({"mesh.placement_failed", warning, "Placement change failed",
           "A member did not answer a placement change in 5 s, so the leader restored the old mode. It is an "
           "error on the link that lacks the answer.",
           "Look at the member whose PAUSED or DONE is missing."});
  const FindingKind& ctl_refused =
      add({"mesh.ctl_refused", note, "Command refused", "The leader refused a forwarded control command.",
           "Act on the text of the reply."});
  const FindingKind& image_refused =
      add({"mesh.image_refused", warning, "Image refused",
           "A member asked for a program's image and was refused.",
           "Act on the reason: usually the directory is missing on the member that was asked."},
          {.blame = Blame::sender});
  const FindingKind& view_refused = add({"mesh.view_refused", warning, "View refused",
                                         "A move's target asked for the program's memory and was refused. "
                                         "'Not yet committed' is retried, and is only a note.",
                                         "Act on the reason. The move fails without the view."},
                                        {.blame = Blame::sender});
  const FindingKind& request_unanswered = add(
      {"mesh.request_unanswered", warning, "Request unanswered",
       "A member that is otherwise talking did not answer a request in the time that the protocol allows.",
       "Read the replier's log: it is stalled, or its send queue was full."});
  const FindingKind& job_item_failed =
      add({"mesh.job_item_failed", note, "Job item failed",
           "An item of a job failed on a member. It is retried as often as the job allows.",
           "See the `jobs` command if items keep failing."});
  const FindingKind& job_gap =
      add({"mesh.job_gap", warning, "Gap in the job table",
           "A member missed part of the job table and asked for all of it.",
           "A single case mends itself. Repeats mean that the leader's send queue overflows."},
          {.blame = Blame::sender});
  const FindingKind& blob_refused =
      add({"mesh.blob_refused", warning, "Blob refused",
           "A member did not store a blob: its store is full, the write failed, or the job was forgotten.",
           "Check that member's disk. A single case is retried."},
          {.blame = Blame::sender});
  const FindingKind& blob_not_found = add({"mesh.blob_not_found", note, "Blob not found",
                                           "A member did not have a blob that it was asked for.",
                                           "Nothing for a single case: another member is asked."});
};
extern const Findings finding;

struct Thresholds : Catalog<Setting> {
  const Setting& dead_ms =
      add({"dead_ms", 3000, "The fleet's own dead_ms, which is not on the wire", 30, 600'000});
  const Setting& start_ms =
      add({"start_ms", 5000, "How long dials to a member that was never linked may fail"});
  const Setting& commit_lag_ms = add({"commit_lag_ms", 5000, "How long a member may be behind on commits"});
  const Setting& apply_lag_ms = add({"apply_lag_ms", 10'000, "How long a member may take to reconcile"});
  const Setting& hello_ms = add({"hello_ms", 3000, "How long a lockstep group may take to start"});
  const Setting& round_stall_ms = add({"round_stall_ms", 2000, "How long a lockstep round may take"});
  const Setting& churn_terms =
      add({"churn_terms", 3, "This many new terms within churn_ms are churn", 2, 1000});
  const Setting& churn_ms = add({"churn_ms", 30'000, "The time within which churn_terms count"});
};
extern const Thresholds threshold;

/// The settings, in the units that the tracker uses.
struct Config {
  explicit Config(const Settings& settings)
      : dead(settings.milliseconds(threshold.dead_ms)),
        suspect(dead / 3),
        start(settings.milliseconds(threshold.start_ms)),
        commit_lag(settings.milliseconds(threshold.commit_lag_ms)),
        apply_lag(settings.milliseconds(threshold.apply_lag_ms)),
        hello(settings.milliseconds(threshold.hello_ms)),
        round_stall(settings.milliseconds(threshold.round_stall_ms)),
        churn(settings.milliseconds(threshold.churn_ms)),
        churn_terms(settings.get(threshold.churn_terms)) {}

  Duration dead;
  Duration suspect;
  Duration start;
  Duration commit_lag;
  Duration apply_lag;
  Duration hello;
  Duration round_stall;
  Duration churn;
  std::size_t churn_terms;
};

struct Limits : Catalog<Limit> {
  const Limit& links =
      add({"mesh links", 8192, "closed ones are folded into one row first, those with an open wait last"});
  const Limit& fleets = add({"mesh fleets", 128, "the least recently heard is forgotten"});
  const Limit& frame_bytes =
      add({"bytes of mesh frames being reassembled", 64 << 20, "frames are decoded only in part"});
  const Limit& dials = add({"mesh members being dialled", 1024, "the oldest are forgotten"});
  const Limit& requests =
      add({"open requests in one direction of a mesh link", 256, "the oldest give no latency"});
  const Limit& history = add(
      {"leaders, and commits, listed for one mesh fleet", 4096, "the newest are kept, without a finding"});
  const Limit& proposals =
      add({"proposals remembered for one mesh fleet", 256, "the newest are checked, without a finding"});
  const Limit& moves = add({"moves followed in one mesh fleet", 256, "further ones are not followed"});
};
extern const Limits limit;

}  // namespace fabscope::mesh
