#pragma once

#include <QStringList>

#include "gui/model/session.h"

class QMenu;
class QSettings;

namespace fabscope::gui {

/// Opens inputs in a Session with the analysis options of the command line, and keeps the recent files.
class InputOpener {
 public:
  /// With null `settings`, no file is remembered.
  InputOpener(Session& session, QSettings* settings, AnalyzerOptions analysis)
      : session_(session), settings_(settings), analysis_(std::move(analysis)) {}

  void open(const QStringList& paths, bool align = false);
  void open_live(const capture::LiveOptions& options);

  /// Puts the files that are now open at the top of the recent ones.
  void remember_current();
  void fill_recent(QMenu& menu);

 private:
  Session& session_;
  QSettings* settings_;
  AnalyzerOptions analysis_;
};

}  // namespace fabscope::gui
