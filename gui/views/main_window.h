#pragma once

#include <QMainWindow>

#include "gui/model/session.h"

class QSettings;
class QStackedWidget;

namespace fabscope::gui {

class FilterBar;
class FindingsPanel;
class NoticeBar;
class TimelineView;

/// Puts the views around one Session, and offers the commands. The menus are in menus.cpp.
class MainWindow : public QMainWindow {
 public:
  /// `settings` keeps the layout, theme and recent files; with null, nothing is remembered.
  explicit MainWindow(QSettings* settings, AnalyzerOptions analysis = {});
  ~MainWindow() override;

  Session& session() { return session_; }
  void open(const QStringList& paths, bool align = false);
  void open_live(const capture::LiveOptions& options);

 private:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

  void add_panels();
  QDockWidget* add_panel(const QString& title, QWidget* widget, Qt::DockWidgetArea area);
  void size_panels();
  void on_opened();
  void show_remarks();
  void remember(const Request& request);

  void add_file_menu();
  void add_capture_menu();
  void add_view_menu();
  void add_go_menu();
  void add_help_menu();
  QAction* add_command(QMenu* menu, const QString& text, const QKeySequence& keys, std::function<void()> run,
                       std::function<bool()> possible = {});
  void fill_recent(QMenu& menu);
  void enable_commands();
  void choose_files(bool align);
  void choose_interface();
  void export_view();
  void export_range();
  void go_to_packet();

  QSettings* settings_;
  AnalyzerOptions analysis_;
  Session session_;
  QStackedWidget* pages_;
  QWidget* picture_;  ///< the verdict, the overview and the timeline
  NoticeBar* notice_;
  TimelineView* timeline_;
  FilterBar* filter_;
  FindingsPanel* findings_;
  QList<QDockWidget*> panels_;
  QList<QAction*> openers_;
  std::vector<std::pair<QAction*, std::function<bool()>>> conditions_;
  QByteArray default_layout_;
  QByteArray saved_layout_;  ///< waits here while the panels are hidden behind the welcome page
  std::size_t remarks_shown_ = 0;
};

}  // namespace fabscope::gui
