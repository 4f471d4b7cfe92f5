#pragma once

#include <QWidget>
#include <functional>

class QAction;

namespace fabscope::gui {

/// What an empty window shows: the ways to open something, and the samples.
class Welcome : public QWidget {
 public:
  Welcome(const QList<QAction*>& actions, const std::function<void(const QString& path)>& open);
};

}  // namespace fabscope::gui
