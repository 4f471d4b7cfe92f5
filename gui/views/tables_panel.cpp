#include "gui/views/tables_panel.h"

#include <QHeaderView>
#include <QScrollBar>
#include <QTabBar>
#include <QTableView>
#include <QVBoxLayout>
#include <numeric>

#include "gui/views/theme.h"

namespace fabscope::gui {

class TablesPanel::Model : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  void show(LinkedTable linked) {
    beginResetModel();
    linked_ = std::move(linked);
    arrange();
    endResetModel();
  }
  const std::string& title() const { return linked_.table.title; }
  LinkedTable::Target target(int row) const {
    return linked_.targets.empty() ? LinkedTable::Target() : linked_.targets[place(row)];
  }

  int rowCount(const QModelIndex& /*parent*/) const override { return static_cast<int>(order_.size()); }
  int columnCount(const QModelIndex& /*parent*/) const override {
    return static_cast<int>(linked_.table.columns.size());
  }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return qt(escaped(linked_.table.columns[static_cast<std::size_t>(section)]));
  }
  QVariant data(const QModelIndex& index, int role) const override {
    const Value& value = linked_.table.rows[place(index.row())][static_cast<std::size_t>(index.column())];
    if (role == Qt::DisplayRole) return qt(value.text());
    if (role == Qt::ToolTipRole) return plain_tooltip(qt(value.text()));
    if (role == Qt::TextAlignmentRole && value.number()) return int{Qt::AlignRight | Qt::AlignVCenter};
    return {};
  }
  void sort(int column, Qt::SortOrder order) override {
    sorted_by_ = static_cast<std::size_t>(column);
    descending_ = order == Qt::DescendingOrder;
    show(std::move(linked_));
  }

 private:
  std::size_t place(int row) const { return order_[static_cast<std::size_t>(row)]; }

  void arrange() {
    order_.resize(linked_.table.rows.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (sorted_by_ >= linked_.table.columns.size()) return;
    std::vector<std::pair<std::optional<double>, std::string>> keys;
    for (const Value::List& row : linked_.table.rows)
      keys.emplace_back(row[sorted_by_].number(), row[sorted_by_].text());
    std::ranges::stable_sort(order_, [&](std::size_t a, std::size_t b) {
      return descending_ ? keys[b] < keys[a] : keys[a] < keys[b];
    });
  }

  LinkedTable linked_;
  std::vector<std::size_t> order_;
  std::size_t sorted_by_ = SIZE_MAX;
  bool descending_ = false;
};

TablesPanel::TablesPanel(Session& session)
    : session_(session), tabs_(new QTabBar), table_(new QTableView), model_(new Model(this)) {
  tabs_->setExpanding(false);
  tabs_->setDocumentMode(true);
  table_->setAccessibleName("Table");
  table_->setModel(model_);
  table_->setFrameShape(QFrame::NoFrame);
  table_->setShowGrid(false);
  table_->setWordWrap(false);
  table_->setAlternatingRowColors(true);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->verticalHeader()->hide();
  table_->verticalHeader()->setMinimumSectionSize(1);
  table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 5);
  table_->horizontalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  table_->setSortingEnabled(true);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(tabs_);
  layout->addWidget(table_);

  delay_.setSingleShot(true);
  connect(&delay_, &QTimer::timeout, this, [this] { mark_stale(); });
  connect(&session, &Session::opened, this, [this] { mark_stale(); });
  connect(&session, &Session::filter_changed, this, [this] { mark_stale(); });
  connect(&session, &Session::grew, this, [this] {
    if (!delay_.isActive()) delay_.start(1s);
  });
  connect(&session, &Session::selection_changed, this, [this] { show_selection(); });
  connect(tabs_, &QTabBar::currentChanged, this, [this](int index) { show_table(index); });
  connect(table_, &QTableView::clicked, this, [this](const QModelIndex& index) { go_to(index.row()); });
  connect(table_, &QTableView::activated, this, [this](const QModelIndex& index) { go_to(index.row()); });
}

void TablesPanel::set_shown(bool visible) {
  shown_ = visible;
  rebuild();
}

void TablesPanel::mark_stale() {
  stale_ = true;
  rebuild();
}

void TablesPanel::rebuild() {
  if (session_.document() == nullptr || !shown_ || !std::exchange(stale_, false)) return;
  tables_ = make_linked_tables(*session_.document(), session_.matches());
  const QSignalBlocker quiet(tabs_);
  while (tabs_->count() > 0) tabs_->removeTab(0);
  for (const LinkedTable& linked : tables_) {
    const int index = tabs_->addTab(qt(escaped(linked.table.title)).replace('&', "&&"));
    if (linked.table.title == model_->title()) tabs_->setCurrentIndex(index);
  }
  show_table(tabs_->currentIndex());
}

void TablesPanel::show_table(int index) {
  const LinkedTable linked = index >= 0 ? tables_[static_cast<std::size_t>(index)] : LinkedTable();
  const bool same = linked.table.title == model_->title();
  const int scrolled = table_->verticalScrollBar()->value();
  if (!same) table_->sortByColumn(-1, Qt::AscendingOrder);
  model_->show(linked);
  table_->resizeColumnsToContents();
  show_selection();
  table_->verticalScrollBar()->setValue(same ? scrolled : 0);
}

void TablesPanel::go_to(int row) {
  const LinkedTable::Target target = model_->target(row);
  const std::optional<LaneId> lane = session_.document()->lane_of(target.flow);
  if (lane)
    session_.select_lane(*lane, session_.document()->lanes()[*lane].sides[1].flow == target.flow ? 1 : 0);
  session_.select_packet(target.packet);
}

void TablesPanel::show_selection() {
  const Session::Selection& selection = session_.selection();
  if (stale_ || !selection.lane || table_->hasFocus()) return;
  const FlowId flow = session_.document()->lanes()[*selection.lane].sides[selection.side].flow;
  table_->clearSelection();
  for (int row = 0; row < model_->rowCount({}); ++row) {
    if (model_->target(row).flow == flow) return table_->selectRow(row);
  }
}

}  // namespace fabscope::gui
