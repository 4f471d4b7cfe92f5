#pragma once

#include <QStringList>
#include <optional>

#include "capture/live.h"

class QWidget;

/// Each asks the user one thing, and gives nothing if they cancel.
namespace fabscope::gui {

QStringList ask_captures(QWidget& parent, const QString& title, const QString& folder);
/// `kinds` are name filters such as "PNG image (*.png)". A name with no ending gets the chosen kind's.
QString ask_output(QWidget& parent, const QString& title, const QString& name, const QStringList& kinds);
std::optional<capture::LiveOptions> ask_live(QWidget& parent, const std::vector<capture::Device>& devices);
/// "12", or "2:12" for a packet of the second file.
PacketId ask_packet(QWidget& parent);
void show_keys(QWidget& parent);

}  // namespace fabscope::gui
