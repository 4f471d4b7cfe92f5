#include "gui/views/main_window.h"

#include <QDockWidget>
#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QSettings>
#include <QStackedWidget>
#include <QTabWidget>
#include <QUrl>
#include <QVBoxLayout>

#include "gui/views/field_view.h"
#include "gui/views/filter_bar.h"
#include "gui/views/findings_panel.h"
#include "gui/views/hex_view.h"
#include "gui/views/ladder.h"
#include "gui/views/legend.h"
#include "gui/views/message_list.h"
#include "gui/views/overview.h"
#include "gui/views/sequence_plot.h"
#include "gui/views/status_bar.h"
#include "gui/views/tables_panel.h"
#include "gui/views/theme.h"
#include "gui/views/timeline_view.h"
#include "gui/views/verdict_banner.h"
#include "gui/views/welcome.h"

namespace fabscope::gui {
namespace {

QWidget* column_of(std::initializer_list<QWidget*> widgets, const QWidget* growing) {
  auto* column = new QWidget;
  auto* layout = new QVBoxLayout(column);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  for (QWidget* widget : widgets) layout->addWidget(widget, widget == growing ? 1 : 0);
  return column;
}

QStringList dropped_paths(const QDropEvent& event) {
  QStringList paths;
  for (const QUrl& url : event.mimeData()->urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  return paths;
}

}  // namespace

MainWindow::MainWindow(QSettings* settings, AnalyzerOptions analysis)
    : settings_(settings),
      analysis_(std::move(analysis)),
      pages_(new QStackedWidget),
      notice_(new NoticeBar),
      timeline_(new TimelineView(session_)),
      filter_(new FilterBar(session_)),
      findings_(new FindingsPanel(session_)) {
  setWindowTitle("fabview");
  setAcceptDrops(true);
  resize(1500, 920);
  picture_ =
      column_of({new VerdictBanner(session_), new Overview(session_), timeline_, new Legend}, timeline_);
  setCentralWidget(column_of({notice_, pages_}, pages_));
  setStatusBar(new StatusBar(session_));
  addToolBar(filter_);
  add_panels();
  add_file_menu();
  add_capture_menu();
  add_view_menu();
  add_go_menu();
  add_help_menu();
  pages_->addWidget(new Welcome(openers_, [this](const QString& path) { open({path}); }));
  pages_->addWidget(picture_);

  default_layout_ = saveState();
  if (settings_ != nullptr) {
    restoreGeometry(settings_->value("geometry").toByteArray());
    saved_layout_ = settings_->value("layout").toByteArray();
  }
  filter_->hide();
  for (QDockWidget* panel : panels_) panel->hide();

  connect(&session_, &Session::opened, this, [this] { on_opened(); });
  connect(&session_, &Session::grew, this, [this] { show_remarks(); });
  connect(&session_, &Session::failed, this, [this](const QString& reason) { notice_->tell(reason); });
  connect(&session_, &Session::activity_changed, this, [this] { enable_commands(); });
  connect(&session_, &Session::range_changed, this, [this] { enable_commands(); });
  enable_commands();
}

// The views refer to the session, which as a member would go before them.
MainWindow::~MainWindow() {
  delete takeCentralWidget();
  qDeleteAll(panels_);
  delete filter_;
}

QDockWidget* MainWindow::add_panel(const QString& title, QWidget* widget, Qt::DockWidgetArea area) {
  auto* panel = new QDockWidget(title);
  panel->setObjectName(title);
  panel->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
  panel->setWidget(widget);
  addDockWidget(area, panel);
  panels_ << panel;
  return panel;
}

void MainWindow::add_panels() {
  setDockNestingEnabled(true);
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  auto* bytes = new HexView;
  add_panel("Findings", findings_, Qt::RightDockWidgetArea);
  add_panel("Fields", new FieldView(session_, *bytes), Qt::RightDockWidgetArea);
  add_panel("Bytes", bytes, Qt::RightDockWidgetArea);
  QDockWidget* messages = add_panel("Messages", new MessageList(session_), Qt::BottomDockWidgetArea);
  QDockWidget* ladder = add_panel("Ladder", new Ladder(session_), Qt::BottomDockWidgetArea);
  auto* tables = new TablesPanel(session_);
  tabifyDockWidget(messages, add_panel("Tables", tables, Qt::BottomDockWidgetArea));
  connect(panels_.back(), &QDockWidget::visibilityChanged, tables, &TablesPanel::set_in_sight);
  tabifyDockWidget(ladder, add_panel("Sequence", new SequencePlot(session_), Qt::BottomDockWidgetArea));
}

void MainWindow::size_panels() {
  restoreState(default_layout_);
  const auto panel = [this](const char* title) { return findChild<QDockWidget*>(title); };
  for (QDockWidget* each : panels_) each->show();
  panel("Messages")->raise();
  panel("Ladder")->raise();
  layout()->activate();
  const int right = width() * 26 / 100;
  resizeDocks({panel("Findings"), panel("Messages"), panel("Ladder")},
              {right, (width() - right) * 63 / 100, (width() - right) * 37 / 100}, Qt::Horizontal);
  resizeDocks({panel("Findings"), panel("Fields"), panel("Bytes"), panel("Messages")},
              {height() * 40 / 100, height() * 34 / 100, height() * 17 / 100, height() * 33 / 100},
              Qt::Vertical);
}

void MainWindow::open(const QStringList& paths, bool align) {
  Request request{.align = align, .analysis = analysis_};
  for (const QString& path : paths) request.files.push_back(QFile::encodeName(path).toStdString());
  if (!paths.empty()) session_.open(request);
}

void MainWindow::open_live(const capture::LiveOptions& options) {
  session_.open({.live = options, .analysis = analysis_});
}

void MainWindow::on_opened() {
  if (pages_->currentWidget() != picture_) {
    pages_->setCurrentWidget(picture_);
    if (!restoreState(saved_layout_)) size_panels();
  }
  setWindowTitle(qt(session_.request().title()) + " – fabview");
  timeline_->setFocus();
  notice_->tell({});
  remarks_shown_ = 0;
  show_remarks();
  remember(session_.request());
}

void MainWindow::show_remarks() {
  constexpr std::size_t kMostShown = 4;
  const std::vector<std::string>& remarks = session_.document()->remarks();
  if (std::exchange(remarks_shown_, remarks.size()) == remarks.size()) return;
  QStringList lines;
  for (const std::string& remark : std::span(remarks).last(std::min(remarks.size(), kMostShown)))
    lines << qt(remark);
  if (remarks.size() > kMostShown) lines << QString("and %1 more").arg(remarks.size() - kMostShown);
  notice_->tell(lines.join('\n'));
}

void MainWindow::remember(const Request& request) {
  constexpr qsizetype kMostRecent = 10;
  if (settings_ == nullptr || request.is_stream()) return;
  QStringList paths;
  for (const std::string& file : request.files)
    paths << QFileInfo(QFile::decodeName(file.c_str())).absoluteFilePath();
  const QVariant entry = QVariantMap{{"files", paths}, {"align", request.align}};
  QVariantList recent = settings_->value("recent").toList();
  recent.removeAll(entry);
  recent.prepend(entry);
  settings_->setValue("recent", recent.mid(0, kMostRecent));
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
  if (settings_ == nullptr) return;
  settings_->setValue("geometry", saveGeometry());
  if (session_.document() != nullptr) settings_->setValue("layout", saveState());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  event->setAccepted(!dropped_paths(*event).empty());
}

void MainWindow::dropEvent(QDropEvent* event) { open(dropped_paths(*event)); }

}  // namespace fabscope::gui
