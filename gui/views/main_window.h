#pragma once

#include <QMainWindow>
#include <optional>

#include "gui/model/session.h"
#include "gui/views/dock_panels.h"
#include "gui/views/input_opener.h"
#include "gui/views/menus.h"

class QSettings;
class QStackedWidget;

namespace fabscope::gui {

class FilterBar;
class NoticeBar;
class TimelineView;

/// Puts the views around one Session.
class MainWindow : public QMainWindow {
 public:
  /// `settings` keeps the layout, theme and recent files; with null, nothing is remembered.
  explicit MainWindow(QSettings* settings, AnalyzerOptions analysis = {});
  ~MainWindow() override;

  Session& session() { return session_; }
  InputOpener& opener() { return opener_; }

 private:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

  void on_opened();
  void show_notices();

  QSettings* settings_;
  Session session_;
  InputOpener opener_;
  QStackedWidget* pages_;
  NoticeBar* notice_;
  TimelineView* timeline_;
  FilterBar* filter_;
  QWidget* picture_;  ///< the verdict, the overview and the timeline
  std::optional<DockPanels> panels_;
  std::optional<Menus> menus_;
  QByteArray saved_layout_;  ///< restored once the welcome page gives way to a capture
  std::size_t notices_shown_ = 0;
};

}  // namespace fabscope::gui
